// Holding all other threads of the process still, so that none writes while the statics move.
//
// Each thread is sent the signal by which glibc makes all threads change their user ID, since a program cannot block
// that one. Its handler sleeps at a gate. Write protection would not do: it kills a writer that blocks SIGSEGV, and
// makes a system call that writes fail with EFAULT.
//
// A held thread may own any lock, of malloc or of a sanitizer that wraps the C library. So this file calls nothing
// but syscall.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hold.h"

enum { SIGSETXID = 33, MAX_THREADS = 1 << 16 };

static struct held {
    long id;
    long call, argument, sp, pc; // the system call in which it was last seen asleep
    long first_ticks;            // its user time when first seen with the signal pending, or -1
    int deaf_rounds;
    bool signalled, arrived;
} threads[MAX_THREADS];
static int thread_count;

static int closed; // the gate

// The kernel's struct sigaction. glibc's function refuses this signal.
static struct action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} glibc_action;

// resume_call finishes a sleep that the kernel has already restarted once. Only the kernel knows what it was, and
// forgets when the handler returns.
static long resume_call(const sigset_t *mask) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, sizeof glibc_action.mask);
    long result = syscall(SYS_restart_syscall);
    return result == -1 ? -errno : result;
}

// A handler ends sleep, poll and their like with EINTR, whatever SA_RESTART says. The program expects no signal, so
// such a call is made again.
static void restart_call(const struct held *thread, ucontext_t *context) {
#if defined __x86_64__
    greg_t *r = context->uc_mcontext.gregs;
    if (r[REG_RAX] != -EINTR || r[REG_RIP] != thread->pc || r[REG_RSP] != thread->sp) return;
    bool resumes = thread->call == SYS_restart_syscall;
    r[REG_RAX] = resumes ? resume_call(&context->uc_sigmask) : thread->call;
    r[REG_RIP] -= resumes ? 0 : 2;
#elif defined __aarch64__
    mcontext_t *r = &context->uc_mcontext;
    if ((long)r->regs[0] != -EINTR || (long)r->pc != thread->pc || (long)r->sp != thread->sp) return;
    bool resumes = thread->call == SYS_restart_syscall;
    r->regs[0] = (unsigned long)(resumes ? resume_call(&context->uc_sigmask) : thread->argument);
    r->pc -= resumes ? 0 : 4;
#else
    (void)thread, (void)context, (void)resume_call;
#endif
}

static void wait_at_gate(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_QUEUE) { // glibc's handler ignores ours in the same way, should one come late
        glibc_action.handler(number, info, context);
        return;
    }
    int saved_errno = errno;
    struct held *thread = info->si_value.sival_ptr;
    __atomic_store_n(&thread->arrived, true, __ATOMIC_RELEASE); // after all that the program has written on it
    while (__atomic_load_n(&closed, __ATOMIC_ACQUIRE)) syscall(SYS_futex, &closed, FUTEX_WAIT_PRIVATE, 1, NULL);
    restart_call(thread, context);
    errno = saved_errno;
}

// scan reads a number in decimal, or in hexadecimal after 0x, and moves past the character that ends it.
static long scan(const char **text) {
    const char *at = *text;
    unsigned long value = 0, base = at[0] == '0' && at[1] == 'x' ? 16 : 10;
    for (at += base == 16 ? 2 : 0; *at > ' '; at++) value = value * base + (unsigned)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
    *text = *at ? at + 1 : at;
    return (long)value;
}

enum { TEXT_SIZE = 1024 };

static void read_text(long directory, const char *name, char text[TEXT_SIZE]) {
    long file = syscall(SYS_openat, directory, name, O_RDONLY | O_CLOEXEC);
    long size = syscall(SYS_read, file, text, TEXT_SIZE - 1);
    text[size > 0 ? size : 0] = '\0';
    syscall(SYS_close, file);
}

// note_call returns false if the thread is running.
static bool note_call(struct held *thread, long directory) {
    char text[TEXT_SIZE];
    read_text(directory, "syscall", text);
    if (text[0] < '0' || text[0] > '9') return text[0] != 'r';
    const char *at = text;
    thread->call = scan(&at);
    thread->argument = scan(&at);
    for (int i = 1; i < 6; i++) scan(&at);
    thread->sp = scan(&at);
    thread->pc = scan(&at);
    return true;
}

// is_deaf is true of a thread that will never take the signal: a main thread that has ended, or one that sleeps or
// computes on with the signal pending, such as a worker of io_uring, or one that has blocked it by a raw system call.
static bool is_deaf(struct held *thread, long directory) {
    enum { ROUNDS_ASLEEP = 1000, TICKS_AWAKE = 100, FIELDS_BEFORE_USER_TIME = 11 };
    char text[TEXT_SIZE];
    const char *fields = "Z";
    read_text(directory, "stat", text);
    for (const char *at = text; *at; at++)
        if (at[0] == ')' && at[1] == ' ') fields = at + 2; // the last one ends the thread's name
    char state = fields[0];
    for (int i = 0; i < FIELDS_BEFORE_USER_TIME; i++) scan(&fields);
    long ticks = scan(&fields);
    if (thread->first_ticks < 0) thread->first_ticks = ticks;
    thread->deaf_rounds = state == 'S' ? thread->deaf_rounds + 1 : 0;
    return state == 'Z' || thread->deaf_rounds > ROUNDS_ASLEEP || ticks - thread->first_ticks > TICKS_AWAKE;
}

static struct held *find_thread(long id) {
    for (struct held *thread = threads; thread < threads + thread_count; thread++)
        if (thread->id == id) return thread;
    struct held *thread = &threads[thread_count < MAX_THREADS ? thread_count++ : MAX_THREADS - 1];
    thread->id = id;
    thread->first_ticks = -1;
    thread->signalled = thread->arrived = false;
    return thread;
}

// hold returns true once a thread can write no more. While patient, it waits for a running one to fall asleep,
// since a call that begins between the look and the signal cannot be restarted.
static bool hold(long tasks, const char *name, bool patient) {
    const char *digits = name;
    struct held *thread = find_thread(scan(&digits));
    if (thread->id == syscall(SYS_gettid) || __atomic_load_n(&thread->arrived, __ATOMIC_ACQUIRE)) return true;
    long directory = syscall(SYS_openat, tasks, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool done = false;
    if (thread->signalled) {
        done = is_deaf(thread, directory);
    } else if (note_call(thread, directory) || !patient) {
        static siginfo_t info = {.si_signo = SIGSETXID, .si_code = SI_QUEUE};
        info.si_value.sival_ptr = thread;
        thread->signalled = syscall(SYS_rt_tgsigqueueinfo, syscall(SYS_getpid), thread->id, SIGSETXID, &info) == 0;
        done = !thread->signalled; // it has ended
    }
    syscall(SYS_close, directory);
    return done;
}

// hold_listed makes one round of the threads. If all are held it returns their number plus one, and otherwise 0.
static int hold_listed(long tasks, bool patient) {
    _Alignas(struct dirent64) char entries[4096];
    int count = 0;
    bool all = true;
    syscall(SYS_lseek, tasks, 0, SEEK_SET);
    for (long size; (size = syscall(SYS_getdents64, tasks, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            if (name[0] == '.') continue;
            all &= hold(tasks, name, patient);
            count++;
        }
    }
    return all ? count + 1 : 0;
}

void hold_threads(void) {
    enum { PATIENT_ROUNDS = 4 };
    syscall(SYS_rt_sigaction, SIGSETXID, NULL, &glibc_action, sizeof glibc_action.mask);
    struct action own = {wait_at_gate, glibc_action.flags | SA_ONSTACK, glibc_action.restorer, UINT64_MAX};
    closed = 1;
    syscall(SYS_rt_sigaction, SIGSETXID, &own, NULL, sizeof own.mask);

    // A thread may start another after a round has read the list. Then the next round finds one more.
    long tasks = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int round = 0, before = 0;; round++) {
        int count = hold_listed(tasks, round < PATIENT_ROUNDS);
        if (count && count == before) break;
        if (!count) syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
        before = count;
    }
    syscall(SYS_close, tasks);
}

void release_threads(void) {
    syscall(SYS_rt_sigaction, SIGSETXID, &glibc_action, NULL, sizeof glibc_action.mask);
    __atomic_store_n(&closed, 0, __ATOMIC_RELEASE);
    syscall(SYS_futex, &closed, FUTEX_WAKE_PRIVATE, INT_MAX);
}
