/* The reference workloads, written against any OpenSHMEM 1.4+ library.
 * Usage: oshrun -n N shmem_peer [workload...] */
#include <shmem.h>
#include "timing.h"

enum { MIB = 1 << 20, BIG = 64 << 20, TABLE = 1 << 20, STREAM = 1000, BLOCK = (64 << 10) / sizeof(double) };

static double *published;

static void barrier(void) { shmem_barrier_all(); }

static double from_first(double value) {
    *published = value;
    barrier();
    return shmem_double_g(published, 0);
}

/* Returns a pSync for any collective. It is on the heap, which OSHMEM reaches faster than a static. */
static long *new_sync(void) {
    long *sync = shmem_align(128, SHMEM_SYNC_SIZE * sizeof(long));
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) sync[i] = SHMEM_SYNC_VALUE;
    return sync;
}

int main(int argc, char **argv) {
    shmem_init();
    me = shmem_my_pe();
    chosen = argv + 1;
    int n = shmem_n_pes(), next = (me + 1) % n;

    published = shmem_align(128, 128);
    long *flag = shmem_align(128, 128), *word = shmem_align(128, 128), *sync[] = {new_sync(), new_sync()};
    long *table = shmem_calloc(TABLE, sizeof(long));
    size_t blocks = (size_t)n * BLOCK * sizeof(double), bytes = 2 * blocks > MIB ? 2 * blocks : MIB;
    double *src = memset(shmem_align(128, bytes), 0, bytes), *dst = shmem_align(128, bytes), *work = shmem_align(128, 2 * MIB);
    size_t longest = wanted("put_64MiB") ? BIG : MIB;
    char *remote = memset(shmem_align(128, longest), 1, longest), *local = memset(private_buffer(longest), 1, longest);
    *flag = *word = 0;
    long lap = 0;
    unsigned long seed = 88172645463325252UL + me;

    MEASURE("ring_hop", 20000, n, {
        lap++;
        if (me == 0) { shmem_long_p(flag, lap, next); shmem_long_wait_until(flag, SHMEM_CMP_EQ, lap); }
        else { shmem_long_wait_until(flag, SHMEM_CMP_EQ, lap); shmem_long_p(flag, lap, next); }
    });
    MEASURE("barrier", 20000, 1, shmem_barrier_all());
    MEASURE("put_8B", 200000, 1, if (me == 0) shmem_long_p(word, i, next));
    MEASURE("get_8B", 50000, 1, if (me == 0) sink = shmem_long_g(word, next));
    MEASURE("fetch_add", 200000, 1, if (me == 0) sink = shmem_long_atomic_fetch_add(word, 1, next));
    MEASURE("put_quiet", 50000, 1, if (me == 0) { shmem_long_p(word, i, next); shmem_quiet(); });
    MEASURE("put_rate", 1000, STREAM, if (me == 0) { for (int k = 0; k < STREAM; k++) shmem_long_p(&table[k], k, next); shmem_quiet(); });
    MEASURE("add_rate", 1000, STREAM, if (me == 0) { for (int k = 0; k < STREAM; k++) shmem_long_atomic_add(&table[k], 1, next); shmem_quiet(); });
    MEASURE("put_4KiB", 30000, 1, if (me == 0) { shmem_putmem(remote, local, 4096, next); shmem_quiet(); });
    MEASURE("put_1MiB", 300, 1, if (me == 0) { shmem_putmem(remote, local, 1 << 20, next); shmem_quiet(); });
    MEASURE("put_1MiB/nbi", 300, 2, if (me == 0) { for (int k = 0; k < 2; k++) shmem_putmem_nbi(remote, local, 1 << 20, next); shmem_quiet(); });
    MEASURE("get_1MiB", 300, 1, if (me == 0) shmem_getmem(local, remote, 1 << 20, next));
    MEASURE("put_64MiB", 4, 1, if (me == 0) { shmem_putmem(remote, local, BIG, next); shmem_quiet(); });
    MEASURE("random_xor", 200000, 1, {
        seed ^= seed << 13; seed ^= seed >> 7; seed ^= seed << 17;
        shmem_ulong_atomic_xor((unsigned long *)&table[seed & (TABLE - 1)], seed, (seed >> 32) % n);
    });
    MEASURE("allreduce_8B", 20000, 1, shmem_double_sum_to_all(dst, src, 1, 0, 0, n, work + i % 2 * (1 << 17), sync[i % 2]));
    MEASURE("allreduce_1MiB", 100, 1, shmem_double_sum_to_all(dst, src, 1 << 17, 0, 0, n, work + i % 2 * (1 << 17), sync[i % 2]));
    MEASURE("allreduce_1MiB/rewritten", 100, 1, {
        memset(src, 0, MIB);
        shmem_double_sum_to_all(dst, src, 1 << 17, 0, 0, n, work + i % 2 * (1 << 17), sync[i % 2]);
        BARRIER_AFTER_LAST();
    });
    MEASURE("broadcast_1MiB", 100, 1, { shmem_broadcast64(dst, src, 1 << 17, 0, 0, 0, n, sync[i % 2]); barrier(); });
    MEASURE("broadcast_1MiB/rewritten", 100, 1, {
        if (me == 0) memset(src, 0, MIB);
        shmem_broadcast64(dst, src, 1 << 17, 0, 0, 0, n, sync[i % 2]);
        barrier();
    });
    /* The standard wants dest and pSync free on all PEs before any calls. Two of each, in turn, need no barrier:
     * a PE that has finished call i+1 has data from all the others, so they have all finished call i. */
    MEASURE("alltoall_64KiB", 1000, 1, shmem_alltoall64(dst + i % 2 * n * BLOCK, src, BLOCK, 0, 0, n, sync[i % 2]));
    MEASURE("alltoall_64KiB/rewritten", 1000, 1, {
        memset(src, 0, blocks);
        shmem_alltoall64(dst + i % 2 * n * BLOCK, src, BLOCK, 0, 0, n, sync[i % 2]);
        BARRIER_AFTER_LAST();
    });
    shmem_finalize();
    return 0;
}
