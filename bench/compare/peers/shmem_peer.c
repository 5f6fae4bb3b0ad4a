/* The reference workloads, written against any OpenSHMEM 1.4+ library.
 * Prints one "name nanoseconds-per-operation" line each: the median of 9 batches.
 * Usage: oshrun -n N shmem_peer [divisor]   (divisor shrinks every batch, for oversubscribed runs) */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "timing.h"

enum { BIG = 64 << 20, TABLE = 1 << 20, STREAM = 1000 };

static long sync_bcast[2][SHMEM_BCAST_SYNC_SIZE], sync_reduce[2][SHMEM_REDUCE_SYNC_SIZE], sync_all2all[2][SHMEM_ALLTOALL_SYNC_SIZE];

int main(int argc, char **argv) {
    if (argc > 1) divisor = atol(argv[1]);
    shmem_init();
    int me = shmem_my_pe(), n = shmem_n_pes(), next = (me + 1) % n;
    reporter = me == 0;
    line_up = shmem_barrier_all;

    long *flag = shmem_align(128, 128), *word = shmem_align(128, 128);
    long *table = shmem_calloc(TABLE, sizeof(long));
    double *src = shmem_malloc(1 << 20), *dst = shmem_malloc((size_t)n << 20), *work = shmem_malloc(2 << 20);
    char *remote = shmem_malloc(BIG), *local = malloc(BIG);
    memset(local, 1, BIG); memset(remote, 1, BIG); memset(src, 0, 1 << 20);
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
    MEASURE("get_8B", 50000, 1, if (me == 0) sink += shmem_long_g(word, next));
    MEASURE("fetch_add", 200000, 1, if (me == 0) sink += shmem_long_atomic_fetch_add(word, 1, next));
    MEASURE("put_quiet", 50000, 1, if (me == 0) { shmem_long_p(word, i, next); shmem_quiet(); });
    MEASURE("put_rate", 200, STREAM, if (me == 0) { for (int k = 0; k < STREAM; k++) shmem_long_p(&table[k], k, next); shmem_quiet(); });
    MEASURE("add_rate", 200, STREAM, if (me == 0) { for (int k = 0; k < STREAM; k++) shmem_long_atomic_add(&table[k], 1, next); shmem_quiet(); });
    MEASURE("put_4KiB", 30000, 1, if (me == 0) { shmem_putmem(remote, local, 4096, next); shmem_quiet(); });
    MEASURE("put_1MiB", 300, 1, if (me == 0) { shmem_putmem(remote, local, 1 << 20, next); shmem_quiet(); });
    MEASURE("put_1MiB/nbi", 300, 2, if (me == 0) { for (int k = 0; k < 2; k++) shmem_putmem_nbi(remote, local, 1 << 20, next); shmem_quiet(); });
    MEASURE("get_1MiB", 300, 1, if (me == 0) shmem_getmem(local, remote, 1 << 20, next));
    MEASURE("put_64MiB", 4, 1, if (me == 0) { shmem_putmem(remote, local, BIG, next); shmem_quiet(); });
    MEASURE("random_xor", 200000, 1, {
        seed ^= seed << 13; seed ^= seed >> 7; seed ^= seed << 17;
        shmem_ulong_atomic_xor((unsigned long *)&table[seed & (TABLE - 1)], seed, (seed >> 32) % n);
    });
    MEASURE("allreduce_8B", 20000, 1, shmem_double_sum_to_all(dst, src, 1, 0, 0, n, work + (i & 1) * (1 << 17), sync_reduce[i & 1]));
    MEASURE("allreduce_1MiB", 100, 1, shmem_double_sum_to_all(dst, src, 1 << 17, 0, 0, n, work + (i & 1) * (1 << 17), sync_reduce[i & 1]));
    MEASURE("broadcast_1MiB", 100, 1, { shmem_broadcast64(dst, src, 1 << 17, 0, 0, 0, n, sync_bcast[i & 1]); shmem_barrier_all(); });
    MEASURE("alltoall_64KiB", 1000, 1, { shmem_alltoall64(dst, remote, 1 << 13, 0, 0, n, sync_all2all[i & 1]); shmem_barrier_all(); });
    MEASURE("allreduce_1MiB/rewritten", 100, 1, {
        memset(src, 0, 1 << 20);
        shmem_double_sum_to_all(dst, src, 1 << 17, 0, 0, n, work + (i & 1) * (1 << 17), sync_reduce[i & 1]);
    });
    MEASURE("broadcast_1MiB/rewritten", 100, 1, {
        if (me == 0) memset(src, 0, 1 << 20);
        shmem_broadcast64(dst, src, 1 << 17, 0, 0, 0, n, sync_bcast[i & 1]);
        shmem_barrier_all();
    });
    MEASURE("alltoall_64KiB/rewritten", 1000, 1, {
        memset(remote, 0, (size_t)n << 16);
        shmem_alltoall64(dst, remote, 1 << 13, 0, 0, n, sync_all2all[i & 1]);
        shmem_barrier_all();
    });
    shmem_finalize();
    return 0;
}
