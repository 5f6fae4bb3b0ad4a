// Long runs of short operations from several threads, which between nodes pass through a ring, and a crowd on two locks.
// With an argument, the next PE is on another node.
#include <pthread.h>

#include "check.h"

enum { THREADS = 3, COUNT = 3000, CROWD = 40 }; // the ring has 1,024 slots

static unsigned char (*cells)[COUNT][9];
static long sum, last[THREADS];
static int narrow_sum;

static void *stream(void *argument) {
    size_t thread = (size_t)argument;
    for (int i = 0; i < COUNT; i++) {
        unsigned char bytes[8];
        for (int j = 0; j < 8; j++) bytes[j] = (unsigned char)(me + i + j);
        shmem_putmem(cells[thread][i], bytes, 1 + (size_t)i % 8, next);
        shmem_long_atomic_add(&sum, i, next);
        shmem_int_atomic_add(&narrow_sum, -1, previous);
        shmem_fence();
        shmem_long_p(&last[thread], i, next);
    }
    return NULL;
}

static void in_threads(size_t count, void *(*body)(void *)) {
    pthread_t threads[CROWD];
    for (size_t i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, body, (void *)i) == 0);
    for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
    shmem_barrier_all();
}

static void streams(void) {
    cells = shmem_calloc(THREADS, sizeof *cells);
    in_threads(THREADS, stream);
    CHECK(sum == (long)THREADS * COUNT * (COUNT - 1) / 2 && narrow_sum == -THREADS * COUNT);
    for (int thread = 0; thread < THREADS; thread++) {
        CHECK(last[thread] == COUNT - 1);
        for (int i = 0; i < COUNT; i++)
            for (int j = 0; j < 9; j++) CHECK(cells[thread][i][j] == (j <= i % 8 ? (unsigned char)(previous + i + j) : 0));
    }
}

// The sender makes no further call, so only the library's own thread can send the write.
static void no_write_is_stranded(void) {
    static volatile long flag;
    shmem_long_p((long *)&flag, 1, next);
    while (!flag) sched_yield();
}

static void fetches_overlap(int remote) {
    static int counter, tickets[COUNT];
    static char seen[COUNT];
    int outstanding = 0;
    for (int i = 0; i < COUNT; i++) {
        tickets[i] = -1;
        shmem_int_atomic_fetch_inc_nbi(&tickets[i], &counter, next);
        outstanding += *(volatile int *)&tickets[i] == -1;
    }
    shmem_quiet();
    CHECK(!remote || outstanding > 0);
    for (int i = 0; i < COUNT; i++) CHECK(tickets[i] >= 0 && tickets[i] < COUNT && !seen[tickets[i]]++);
}

static long locks[2], counts[2];

static void *take_locks(void *argument) {
    size_t first = (size_t)argument % 2;
    for (size_t i = first; i < 2; i++) shmem_set_lock(&locks[i]);
    for (size_t i = first; i < 2; i++) {
        shmem_long_p(&counts[i], shmem_long_g(&counts[i], 0) + 1, 0);
        shmem_clear_lock(&locks[i]);
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    begin();
    streams();
    no_write_is_stranded();
    fetches_overlap(argc > 1);
    in_threads(CROWD, take_locks);
    CHECK(me != 0 || (counts[0] == pes * CROWD / 2 && counts[1] == pes * CROWD));
    return end();
}
