/* The reference workloads that have a two-sided form, written against any MPI library.
 * Prints one "name nanoseconds-per-operation" line each: the median of 9 batches.
 * Usage: mpirun -n N mpi_peer [divisor] */
#include <mpi.h>
#include <string.h>
#include "timing.h"

enum { WINDOW = 64, MESSAGE = 64 << 10 };

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (argc > 1) divisor = atol(argv[1]);
    MPI_Comm world = MPI_COMM_WORLD;
    int me, n;
    MPI_Comm_rank(world, &me);
    MPI_Comm_size(world, &n);
    int next = (me + 1) % n, prev = (me + n - 1) % n;
    reporter = me == 0;
    line_up = barrier;

    double *src = malloc((size_t)n << 20), *dst = malloc((size_t)n << 20);
    memset(dst, 1, (size_t)n << 20);
    for (long i = 0; i < (long)n << 17; i++) src[i] = 1;
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    long token = 0;

    MEASURE("ring_hop", 20000, n, {
        if (me == 0) MPI_Send(&token, 1, MPI_LONG, next, 0, world);
        MPI_Recv(&token, 1, MPI_LONG, prev, 0, world, MPI_STATUS_IGNORE);
        if (me != 0) MPI_Send(&token, 1, MPI_LONG, next, 0, world);
    });
    MEASURE("barrier", 20000, 1, barrier());
    MEASURE("allreduce_8B", 20000, 1, MPI_Allreduce(src, dst, 1, MPI_DOUBLE, MPI_SUM, world));
    MEASURE("allreduce_1MiB", 100, 1, MPI_Allreduce(src, dst, 1 << 17, MPI_DOUBLE, MPI_SUM, world));
    MEASURE("broadcast_1MiB", 100, 1, { MPI_Bcast(dst, 1 << 17, MPI_DOUBLE, 0, world); barrier(); });
    MEASURE("alltoall_64KiB", 1000, 1, MPI_Alltoall(src, 1 << 13, MPI_DOUBLE, dst, 1 << 13, MPI_DOUBLE, world));
    MEASURE("allreduce_1MiB/rewritten", 100, 1, { memset(src, 0, 1 << 20); MPI_Allreduce(src, dst, 1 << 17, MPI_DOUBLE, MPI_SUM, world); });
    MEASURE("broadcast_1MiB/rewritten", 100, 1, { if (me == 0) memset(dst, 0, 1 << 20); MPI_Bcast(dst, 1 << 17, MPI_DOUBLE, 0, world); barrier(); });
    MEASURE("alltoall_64KiB/rewritten", 1000, 1, { memset(src, 0, (size_t)n << 16); MPI_Alltoall(src, 1 << 13, MPI_DOUBLE, dst, 1 << 13, MPI_DOUBLE, world); });
    MEASURE("stream_64KiB", 40, WINDOW, {
        for (int k = 0; k < WINDOW && me < 2; k++) {
            if (me == 1) MPI_Isend(src, MESSAGE, MPI_CHAR, 0, 0, world, &requests[k]);
            else MPI_Irecv((char *)dst + (k % 16) * MESSAGE, MESSAGE, MPI_CHAR, 1, 0, world, &requests[k]);
        }
        if (me < 2) MPI_Waitall(WINDOW, requests, statuses);
    });
    MPI_Finalize();
    return 0;
}
