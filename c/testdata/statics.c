// What other threads do during shmem_init. None may lose a write, or notice anything.
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static struct {
    atomic_long counts[4];
    char ballast[32 << 20]; // would be copied after them, and take a while
} data;
static atomic_int started, stop;
static int wake_up[2];

static void *count_once(void *count) {
    ++*(atomic_long *)count;
    return NULL;
}

static void by_itself(atomic_long *count) { ++*count; }

static void by_a_new_thread(atomic_long *count) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, count_once, count) == 0 && pthread_join(thread, NULL) == 0);
}

static void by_the_kernel(atomic_long *count) {
    int ends[2];
    long higher = *count + 1;
    CHECK(pipe(ends) == 0 && write(ends[1], &higher, sizeof higher) == sizeof higher);
    CHECK(read(ends[0], count, sizeof *count) == sizeof *count);
    close(ends[0]);
    close(ends[1]);
}

static void beside_a_child(atomic_long *count) {
    pid_t child = fork();
    if (child == 0) {
        *count = -1;
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    ++*count;
}

static void *write_on(void *number) {
    static void (*const ways[])(atomic_long *) = {by_itself, by_a_new_thread, by_the_kernel, beside_a_child};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    started++;
    long mine = 0;
    for (; !stop; mine++) ways[(size_t)number](&data.counts[(size_t)number]);
    CHECK(data.counts[(size_t)number] == mine);
    return NULL;
}

static void *sleep_on(void *id) {
    *(atomic_int *)id = gettid();
    CHECK(poll(&(struct pollfd){wake_up[0], POLLIN, 0}, 1, 60000) == 1);
    return NULL;
}

static int is_asleep(int id) {
    char name[64], state = 0;
    snprintf(name, sizeof name, "/proc/self/task/%d/stat", id);
    FILE *file = fopen(name, "r");
    CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1);
    fclose(file);
    return state == 'S';
}

int main(void) {
    pthread_t threads[5];
    atomic_int sleeper = 0;
    memset(data.ballast, 1, sizeof data.ballast);
    CHECK(pipe(wake_up) == 0);
    pthread_create(&threads[4], NULL, sleep_on, &sleeper);
    while (!sleeper || !is_asleep(sleeper)) sched_yield();
    for (size_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, write_on, (void *)i);
    while (started < 4) sched_yield();

    begin();
    stop = 1;
    CHECK(write(wake_up[1], "", 1) == 1);
    for (int i = 0; i < 5; i++) pthread_join(threads[i], NULL);
    CHECK(shmem_char_g(data.ballast, next) == 1);
    return end();
}
