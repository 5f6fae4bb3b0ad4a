// fork and system, between transfers that have pinned the heap, the statics and the library's buffers.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { WORDS = 1 << 16 };

static long statics[WORDS];

static void fill(long *words, long value) {
    for (int i = 0; i < WORDS; i++) words[i] = value + i;
}

static int holds(const long *words, long value) {
    for (int i = 0; i < WORDS; i++)
        if (words[i] != value + i) return 0;
    return 1;
}

static void exchange(long *symmetric, long *own, long round) {
    fill(own, round + me);
    shmem_long_put(symmetric, own, WORDS, next);
    shmem_barrier_all();
    CHECK(holds(symmetric, round + previous));
    fill(own, 0);
    shmem_long_get(own, symmetric, WORDS, next);
    CHECK(holds(own, round + me));
    shmem_barrier_all();
}

int main(void) {
    begin();
    long *heap = shmem_malloc(sizeof statics), *own = malloc(sizeof statics);
    exchange(heap, own, 100);
    exchange(statics, own, 100);

    // The child lives through the next transfers, so that any page that it shares is copied on a write.
    int started[2], ended[2], status;
    char byte = 0;
    CHECK(pipe(started) == 0 && pipe(ended) == 0);
    pid_t child = fork();
    if (child == 0) {
        int sees = holds(heap, 100 + previous);
        close(ended[1]);
        if (write(started[1], &byte, 1) != 1 || read(ended[0], &byte, 1) != 0) _exit(2);
        sees = sees && holds(statics, 100 + previous) && holds(own, 100 + me);
        fill(statics, -1);
        _exit(!sees);
    }
    close(started[1]);
    CHECK(read(started[0], &byte, 1) == 1);
    shmem_barrier_all();
    exchange(heap, own, 200);
    exchange(statics, own, 200);
    close(ended[1]);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(holds(statics, 200 + previous));

    CHECK(system("exit 7") == 7 << 8);
    shmem_barrier_all();
    exchange(heap, own, 300);
    exchange(statics, own, 300);
    free(own);
    return end();
}
