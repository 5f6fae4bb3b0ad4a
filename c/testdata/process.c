// What a process does besides OpenSHMEM: fork, system and signal handlers.
#include <pthread.h>
#include <signal.h>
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
static void blocked_signals(void) {
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    CHECK(sigwait(&set, &number) == 0 && number == SIGTERM);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void on_warning(int number) { warnings += number == SIGUSR1; }

int main(int argc, char **argv) {
    if (argc > 1) {
        begin();
        return pes == 1 ? 5 : 6;
    }
    signal(SIGUSR1, on_warning);
    begin();
    raise(SIGUSR1);
    raise(SIGUSR2); // not handled
    CHECK(warnings == 1);

    char command[4200];
    snprintf(command, sizeof command, "'%s' child", argv[0]);
    CHECK(WEXITSTATUS(system(command)) == 5); // it is a job of its own
    forks();
    handlers();
    blocked_signals();
    return end();
}
