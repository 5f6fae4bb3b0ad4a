// The end of the process.
//
// Exit handlers and destructors may use the library, so it acts before the first and after the last of them:
//
//                       in between                               after the last
//   status 0            all routines work                        finalizes, if the program has not
//   another status      the thread abandons the job: routines    nothing: the launcher ends the job
//                       that wait for other PEs return at once
//   shmem_global_exit   the same                                 has all PEs flush their output, and ends the job
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "call.h"
#include "collective.h"
#include "exit.h"
#include "team.h"
#include "valgrind.h"

static struct {
    bool claimed, ready; // by one thread, which then fills in the next two
    struct call call;
    int status;
    sem_t recorded, handlers_done, all_flushed, all_done; // in the order of their posts
} global_exit;

static THREAD_LOCAL bool is_global_exiter;

static void *leave_job(void *call) {
    enter(*(struct call *)call, NULL, NULL);
    go_finish();
    return NULL;
}

void finish(struct call call) {
    fflush(stdout);
    run_outside_go(leave_job, &call);
    job.pes = 0;
    job.finalized = true;
    remove_teams();
    forget_active_sets();
}

// await_post gives up after some seconds.
static bool await_post(sem_t *semaphore, int seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    int result;
    while ((result = sem_timedwait(semaphore, &deadline)) != 0 && errno == EINTR) continue;
    return result == 0;
}

// await_end waits to be killed. The limit is for a runtime that is stuck, as one may be that a handler has interrupted.
static _Noreturn void await_end(void) {
    for (unsigned left = 3 * EXIT_SECONDS; left > 0;) left = sleep(left);
    _exit(global_exit.status);
}

// Output

// These are there only in Fortran and in C++ programs. With a null unit the first flushes all files.
extern void _gfortran_flush_i4(int *unit) __attribute__((weak, visibility("default")));
extern void flush_ostream(void *stream) __asm__("_ZNSo5flushEv") __attribute__((weak, visibility("default")));
extern void *cout __asm__("_ZSt4cout") __attribute__((weak, visibility("default")));

extern FILE *_IO_list_all;
extern void _IO_list_lock(void), _IO_list_unlock(void);

// flush_files is fflush(NULL), except that it does not wait for a thread that is reading.
static void flush_files(void) {
    _IO_list_lock();
    for (FILE *file = _IO_list_all; file; file = file->_chain)
        if (__fpending(file)) fflush(file);
    _IO_list_unlock();
}

void flush_idle_files(void) {
    for (FILE *file = _IO_list_all; file; file = file->_chain) {
        if (!__fpending(file) || ftrylockfile(file) != 0) continue;
        fflush(file);
        funlockfile(file);
    }
}

static void flush_output(void) {
    if (&cout && cout && flush_ostream) flush_ostream(&cout); // it is all zeros unless constructed
    flush_files();
    if (_gfortran_flush_i4) _gfortran_flush_i4(NULL);
}

// The exit thread
//
// It sleeps until some PE calls shmem_global_exit. Being a thread of its own, it can act whatever the program is doing.

static struct exit_words exit_words;

static void end_job(void) {
    enter(global_exit.call, NULL, NULL);
    go_record_exit(global_exit.status); // so that the status stands even if a handler crashes
    sem_post(&global_exit.recorded);
    bool timely = await_post(&global_exit.handlers_done, EXIT_SECONDS);
    if (!timely) {
        char line[200]; // written without stdio, whose locks a handler may hold
        snprintf(line, sizeof line, "pgas: PE %d: %s: exit handlers are still running after %d s, and are cut short\n",
                 job.me, global_exit.call.routine, EXIT_SECONDS);
        syscall(SYS_write, STDERR_FILENO, line, strlen(line));
    }
    __atomic_store_n(exit_words.flushed, 1, __ATOMIC_SEQ_CST);
    go_flush_job();
    sem_post(&global_exit.all_flushed);
    if (timely) await_post(&global_exit.all_done, EXIT_SECONDS);
    go_exit(global_exit.status);
}

static void *run_exit_thread(void *unused) {
    for (uint32_t seen = 0;;) {
        while (__atomic_load_n(exit_words.wakeups, __ATOMIC_SEQ_CST) == seen)
            syscall(SYS_futex, exit_words.wakeups, FUTEX_WAIT, seen, NULL);
        seen = __atomic_load_n(exit_words.wakeups, __ATOMIC_SEQ_CST); // before the look at ready, which comes first
        if (__atomic_load_n(&global_exit.ready, __ATOMIC_SEQ_CST)) end_job();
        flush_output();
        __atomic_store_n(exit_words.flushed, 1, __ATOMIC_SEQ_CST);
    }
    return unused;
}

void exit_job(struct call call, int status) {
    require_job(call);
    if (__atomic_exchange_n(&global_exit.claimed, true, __ATOMIC_SEQ_CST)) {
        if (!is_global_exiter) await_end();
        skip_exit_handler();
    }
    is_global_exiter = true;
    this_thread.abandoning = true;
    global_exit.call = call;
    global_exit.status = status & 0xff;
    __atomic_store_n(&global_exit.ready, true, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(exit_words.wakeups, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, exit_words.wakeups, FUTEX_WAKE, 1);
    await_post(&global_exit.recorded, 1);
    exit(status);
}

// Before the first handler

static void before_handlers(int status, void *unused) {
    (void)unused;
    if (__atomic_load_n(&global_exit.claimed, __ATOMIC_SEQ_CST) && !is_global_exiter && !job.forked) await_end();
    job.exiting = true;
    this_thread.exit_status = status;
    // A signal handler that has interrupted Go cannot enter it again.
    if ((status & 0xff) != 0 || job.forked || this_thread.place == IN_GO) this_thread.abandoning = true;
}

// Handlers run in the reverse order of their registration, but after the destructors of the calling thread. So one
// that such a destructor registers comes first. This serves a return from main, and an exit that bypasses ours.
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static void register_first(void *unused) { on_exit(before_handlers, unused); }
static void watch_thread(void) { __cxa_thread_atexit_impl(register_first, NULL, &global_exit); }

// This serves all other threads.
EXPORT void exit(int status) {
    before_handlers(status, NULL);
    ((void (*)(int))dlsym(RTLD_NEXT, "exit"))(status);
    __builtin_unreachable();
}

// After the last

static bool is_exiting_globally(void) { return job.pes && __atomic_load_n(&global_exit.claimed, __ATOMIC_SEQ_CST); }

static void after_handlers(int status, void *unused) {
    (void)unused;
    if (is_exiting_globally()) {
        flush_output();
        leave_valgrind();
        sem_post(&global_exit.handlers_done); // in case after_destructors was skipped
        sem_post(&global_exit.all_done);
        await_end();
    }
    if (job.pes && (status & 0xff) == 0) finish((struct call){"exit", NULL}); // programs of the start_pes era never do
    leave_valgrind();
}

// This follows the destructors of the executable and of the libraries that link this one. It precedes those of
// libraries that were loaded later. libfabric is one, so whatever needs the network is done here.
__attribute__((destructor)) static void after_destructors(void) {
    if (is_exiting_globally()) {
        flush_output();
        sem_post(&global_exit.handlers_done);
        await_post(&global_exit.all_flushed, EXIT_SECONDS);
        if (job.dlopened) on_exit(after_handlers, NULL); // which follows the other destructors
    } else if (job.exiting) {
        after_handlers(this_thread.exit_status, NULL);
    }
}

// The destructors of all objects run in a handler that glibc registers just before main. One that is registered
// earlier runs after them, even if one of them calls exit and so skips the rest.
void hook_exit(void) {
    watch_thread();
    if (!job.dlopened) on_exit(after_handlers, NULL);
}

void watch_for_exit(struct call call, struct exit_words words) {
    watch_thread();
    register_first(NULL);
    exit_words = words;
    sem_init(&global_exit.recorded, 0, 0);
    sem_init(&global_exit.handlers_done, 0, 0);
    sem_init(&global_exit.all_flushed, 0, 0);
    sem_init(&global_exit.all_done, 0, 0);

    sigset_t mask;
    pthread_t thread;
    block_signals(&mask);
    int error = pthread_create(&thread, NULL, run_exit_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error) fail(call, "cannot start a thread (%s): use fewer PEs, or raise `ulimit -u`", strerror(error));
    pthread_detach(thread);
}
