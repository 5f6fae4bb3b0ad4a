// What a process does besides OpenSHMEM: fork, system, signals, limits and settings.
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static int global = 1;

static shmem_team_t team;
static shmem_ctx_t ctx;

static void clean_up(void) {
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(team);
    shmem_finalize();
}

static void forks(void) {
    int go[2], status;
    CHECK(pipe(go) == 0);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team) == 0 && shmem_ctx_create(0, &ctx) == 0);
    global = 2;
    pid_t child = fork();
    if (child == 0) {
        char byte;
        int seen = read(go[0], &byte, 1) == 1 ? *(volatile int *)&global : 0;
        global = 3;
        atexit(clean_up);
        exit(seen == 2 ? 0 : 1); // must not finalize
    }
    global = 4;
    CHECK(write(go[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    shmem_barrier_all();
    CHECK(shmem_int_g(&global, next) == 4);
}

static volatile sig_atomic_t alarms, strays, warnings;
static pthread_t main_thread;

static void on_alarm(int number) {
    volatile char frame[200 << 10];
    for (size_t i = 0; i < sizeof frame; i += 4096) frame[i] = (char)number;
    alarms++;
    strays += !pthread_equal(pthread_self(), main_thread);
}

// The handler needs more stack than Go has, and mostly interrupts a barrier, which runs in Go.
static void handlers(void) {
    static int enough;
    main_thread = pthread_self();
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (enough = 0; !enough;) {
        enough = alarms >= 50;
        shmem_int_min_reduce(SHMEM_TEAM_WORLD, &enough, &enough, 1);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    CHECK(strays == 0);
}

// A signal that the program blocks must stay pending, and not go to a thread of Go's.
static void blocked_signal(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pid_t parent = getpid(), child = fork();
    if (child == 0) _exit(number == SIGCHLD ? 0 : kill(parent, number));
    CHECK(waitpid(child, NULL, 0) == child);
    shmem_barrier_all(); // time for another thread to take it
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){0}) == number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void *keep_mask(void *unused) {
    sigset_t set;
    sigfillset(&set);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    shmem_barrier_all();
    pthread_sigmask(SIG_SETMASK, NULL, &set);
    CHECK(sigismember(&set, SIGCHLD) && sigismember(&set, SIGURG));
    return unused;
}

static void blocked_signals(void) {
    blocked_signal(SIGTERM);
    blocked_signal(SIGCHLD);
    blocked_signal(SIGPROF);
    blocked_signal(SIGRTMIN);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, keep_mask, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static rlim_t file_limit(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    return limit.rlim_cur;
}

// The child is started with a low limit on files, and a cap on the heap that it lifts.
static int run_as_child(void) {
    CHECK(file_limit() == 200);
    unsetenv("SHMEM_SYMMETRIC_SIZE");
    begin();
    CHECK(file_limit() == 200 && shmem_malloc(4 << 20));
    shmem_finalize();
    shmem_finalize(); // does nothing
    return pes == 1 ? 5 : 6;
}

static void on_warning(int number) { warnings += number == SIGUSR1; }

int main(int argc, char **argv) {
    if (argc > 1) return run_as_child();
    signal(SIGUSR1, on_warning);
    setenv("SHMEM_SYMMETRIC_SIZE", "1e6", 1);
    begin();
    CHECK(!shmem_malloc(4 << 20));
    raise(SIGUSR1);
    raise(SIGUSR2); // not handled
    CHECK(warnings == 1);

    char command[4200];
    snprintf(command, sizeof command, "ulimit -S -n 200 && '%s' child", argv[0]);
    CHECK(WEXITSTATUS(system(command)) == 5); // it is a job of its own
    forks();
    handlers();
    blocked_signals();
    return end();
}
