/* The reference workloads that have a two-sided form, written against any MPI library.
 * Usage: mpirun -n N mpi_peer [workload...] */
#include "mpi_timing.h"

enum { MIB = 1 << 20, WINDOW = 64, MESSAGE = 64 << 10, BLOCK = MESSAGE / sizeof(double) };

int main(int argc, char **argv) {
    int n = join(argc, argv), next = (me + 1) % n, prev = (me + n - 1) % n;
    MPI_Comm world = MPI_COMM_WORLD;

    size_t doubles = (size_t)(2 * n > WINDOW ? 2 * n : WINDOW) * BLOCK;
    double *src = private_buffer(doubles * sizeof(double)), *dst = private_buffer(doubles * sizeof(double));
    for (size_t i = 0; i < doubles; i++) src[i] = dst[i] = 1;
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    long token = 0;
    bool paired = me < 2;

    MEASURE("ring_hop", 20000, n, {
        if (me == 0) MPI_Send(&token, 1, MPI_LONG, next, 0, world);
        MPI_Recv(&token, 1, MPI_LONG, prev, 0, world, MPI_STATUS_IGNORE);
        if (me != 0) MPI_Send(&token, 1, MPI_LONG, next, 0, world);
    });
    MEASURE("barrier", 20000, 1, barrier());
    MEASURE("allreduce_8B", 20000, 1, MPI_Allreduce(src, dst, 1, MPI_DOUBLE, MPI_SUM, world));
    MEASURE("allreduce_1MiB", 100, 1, MPI_Allreduce(src, dst, 1 << 17, MPI_DOUBLE, MPI_SUM, world));
    MEASURE("allreduce_1MiB/rewritten", 100, 1, {
        memset(src, 0, MIB);
        MPI_Allreduce(src, dst, 1 << 17, MPI_DOUBLE, MPI_SUM, world);
        BARRIER_AFTER_LAST();
    });
    MEASURE("broadcast_1MiB", 100, 1, { MPI_Bcast(dst, 1 << 17, MPI_DOUBLE, 0, world); barrier(); });
    MEASURE("broadcast_1MiB/rewritten", 100, 1, {
        if (me == 0) memset(dst, 0, MIB);
        MPI_Bcast(dst, 1 << 17, MPI_DOUBLE, 0, world);
        barrier();
    });
    /* Two destinations take turns, as they must in shmem_peer.c. */
    MEASURE("alltoall_64KiB", 1000, 1, MPI_Alltoall(src, BLOCK, MPI_DOUBLE, dst + i % 2 * n * BLOCK, BLOCK, MPI_DOUBLE, world));
    MEASURE("alltoall_64KiB/rewritten", 1000, 1, {
        memset(src, 0, (size_t)n * MESSAGE);
        MPI_Alltoall(src, BLOCK, MPI_DOUBLE, dst + i % 2 * n * BLOCK, BLOCK, MPI_DOUBLE, world);
        BARRIER_AFTER_LAST();
    });
    if (n > 1) {
        MEASURE("stream_64KiB", 40, WINDOW, if (paired) {
            for (int k = 0; k < WINDOW; k++) {
                if (me == 1) MPI_Isend(src, MESSAGE, MPI_CHAR, 0, 0, world, &requests[k]);
                else MPI_Irecv(dst + k % 16 * BLOCK, MESSAGE, MPI_CHAR, 1, 0, world, &requests[k]);
            }
            MPI_Waitall(WINDOW, requests, statuses);
        });
        MEASURE("stream_64KiB/rewritten", 40, WINDOW, if (paired) {
            for (int k = 0; k < WINDOW; k++) {
                if (me == 1) MPI_Isend(memset(src + k * BLOCK, 0, MESSAGE), MESSAGE, MPI_CHAR, 0, 0, world, &requests[k]);
                else MPI_Irecv(dst + k * BLOCK, MESSAGE, MPI_CHAR, 1, 0, world, &requests[k]);
            }
            MPI_Waitall(WINDOW, requests, statuses);
        });
        MEASURE("pingpong", 20000, 2, if (paired) {
            if (me == 0) MPI_Send(&token, 1, MPI_LONG, 1, 0, world);
            MPI_Recv(&token, 1, MPI_LONG, 1 - me, 0, world, MPI_STATUS_IGNORE);
            if (me == 1) MPI_Send(&token, 1, MPI_LONG, 0, 0, world);
        });
    }
    MPI_Finalize();
    return 0;
}
