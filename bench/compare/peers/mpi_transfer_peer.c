/* The one-sided reference workloads, written against any MPI library, for two ranks. Those that messages can do
 * are timed both ways under one name, and the better counts. NO_WINDOWS in the environment leaves only messages.
 * Usage: mpirun -n 2 mpi_transfer_peer [workload...] */
#include "mpi_timing.h"

enum { STREAM = 1000, MIB = 1 << 20 };

static char *buffer;

/* Rank 0 sends some messages, and learns that all have arrived, as it would from a quiet. */
static void deliver(int count, int bytes, int stride) {
    static MPI_Request requests[STREAM];
    static MPI_Status statuses[STREAM];
    for (int k = 0; k < count; k++) {
        if (me == 0) MPI_Isend(buffer + k * stride, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[k]);
        else MPI_Irecv(buffer + k * stride, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[k]);
    }
    MPI_Waitall(count, requests, statuses);
    if (me == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, statuses);
    else MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

static void through_a_window(void) {
    MPI_Win window;
    char *memory;
    long one = 1, old;
    MPI_Win_allocate(MIB, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    memset(memory, 0, MIB);
    MPI_Win_lock_all(0, window);
#define FLUSHED(...) if (me == 0) { __VA_ARGS__; MPI_Win_flush(1, window); }
#define FETCHED(...) if (me == 0) { __VA_ARGS__; MPI_Win_flush_local(1, window); }
    MEASURE("get_8B", 50000, 1, FETCHED(MPI_Get(&old, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window)));
    MEASURE("fetch_add", 50000, 1, FETCHED(MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, 0, MPI_SUM, window)));
    MEASURE("put_quiet", 50000, 1, FLUSHED(MPI_Put(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window)));
    MEASURE("put_rate", 1000, STREAM, FLUSHED(for (int k = 0; k < STREAM; k++) MPI_Put(&one, 1, MPI_LONG, 1, 8 * k, 1, MPI_LONG, window)));
    MEASURE("add_rate", 1000, STREAM, FLUSHED(for (int k = 0; k < STREAM; k++) MPI_Accumulate(&one, 1, MPI_LONG, 1, 8 * k, 1, MPI_LONG, MPI_SUM, window)));
    MEASURE("put_1MiB", 300, 1, FLUSHED(MPI_Put(buffer, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window)));
    MEASURE("put_1MiB/nbi", 300, 2, FLUSHED(for (int k = 0; k < 2; k++) MPI_Put(buffer, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window)));
    MEASURE("get_1MiB", 300, 1, FETCHED(MPI_Get(buffer, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window)));
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    join(argc, argv);
    buffer = memset(malloc(MIB), 1, MIB);

    MEASURE("put_rate", 1000, STREAM, deliver(STREAM, 8, 8));
    MEASURE("put_1MiB", 300, 1, deliver(1, MIB, 0));
    MEASURE("put_1MiB/nbi", 300, 2, deliver(2, MIB, 0));
    if (!getenv("NO_WINDOWS")) through_a_window();
    MPI_Finalize();
    return 0;
}
