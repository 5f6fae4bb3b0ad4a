// Loads the library that its argument names by dlopen, as an interpreter would. It is not linked with it.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void *library;
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static atomic_long count, alarms;
static atomic_int stop, in_child;

static void *count_on(void *unused) {
    long mine = 0;
    for (; !stop; mine++) count++;
    CHECK(count == mine);
    return unused;
}

static void on_alarm(int number) {
    volatile char frame[6 << 20];
    for (size_t i = 0; i < sizeof frame; i += 512) frame[i] = (char)number;
    alarms++;
}

// The handler mostly interrupts Go, which collects garbage in between.
static void *allocate_under_alarms(void *flags) {
    __typeof__(shmem_malloc) *allocate = CALL(shmem_malloc);
    __typeof__(shmem_free) *release = CALL(shmem_free);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = *(int *)flags}, NULL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    alarms = 0;
    for (int i = 0; i < 5000 || alarms < 20; i++) release(allocate(64));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return NULL;
}

static void start_child(void) { in_child = 1; }

static void leave(void) {
    if (in_child) return;
    CALL(shmem_barrier_all)();
    CALL(shmem_finalize)();
    puts("ok");
}

int main(int argc, char **argv) {
    pthread_t thread;
    atexit(leave);
    pthread_atfork(NULL, NULL, start_child);
    pthread_create(&thread, NULL, count_on, NULL);
    library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    CHECK(library);
    CALL(shmem_init)();
    stop = 1;
    pthread_join(thread, NULL);
    if (argc > 2) CALL(shmem_long_p)((long *)&count, 1, 0);

    int status;
    if (fork() == 0) exit(0);
    CHECK(wait(&status) > 0 && status == 0 && !in_child);

    allocate_under_alarms(&(int){0});
    allocate_under_alarms(&(int){SA_ONSTACK});
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_create(&thread, NULL, allocate_under_alarms, &(int){0});
    pthread_join(thread, NULL);
}
