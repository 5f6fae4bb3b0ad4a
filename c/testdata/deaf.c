// A thread that blocks even glibc's own signals cannot be held, and must not hang shmem_init.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

static atomic_int blocked, stop;

static void *spin(void *unused) {
    unsigned long long all = -1ULL;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) == 0);
    blocked = 1;
    while (!stop) continue;
    return unused;
}

int main(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
    while (!blocked) sched_yield();
    begin();
    stop = 1;
    pthread_join(thread, NULL);
    return end();
}
