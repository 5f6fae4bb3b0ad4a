/* The one-sided reference workloads, written against any MPI library, for two ranks. Those that messages can do
 * are timed both ways under one name, and the better counts. NO_WINDOWS in the environment leaves only messages.
 * Usage: mpirun -n 2 mpi_transfer_peer [workload...] */
#include "mpi_timing.h"

enum { STREAM = 1000, MIB = 1 << 20, BIG = 64 << 20, TABLE = 1 << 20 };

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

static void through_a_window(size_t bytes) {
    MPI_Win window;
    char *memory;
    long one = 1, old;
    unsigned long seed = 88172645463325252UL + me;
    MPI_Info info;
    MPI_Info_create(&info);
    /* These promise no more than OpenSHMEM's atomics do, and let the library use the processor's. */
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Info_set(info, "acc_single_intrinsic", "true");
    MPI_Win_allocate(bytes, 1, info, MPI_COMM_WORLD, &memory, &window);
    MPI_Info_free(&info);
    memset(memory, 0, bytes);
    MPI_Win_lock_all(0, window);
#define FLUSHED(...) if (me == 0) { __VA_ARGS__; MPI_Win_flush(1, window); }
#define LOCALLY(...) if (me == 0) { __VA_ARGS__; MPI_Win_flush_local(1, window); }
    MEASURE("put_8B", 200000, 1, LOCALLY(MPI_Put(&i, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window)));
    MEASURE("get_8B", 50000, 1, LOCALLY(MPI_Get(&old, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window)));
    MEASURE("fetch_add", 200000, 1, LOCALLY(MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, 0, MPI_SUM, window)));
    MEASURE("put_quiet", 50000, 1, FLUSHED(MPI_Put(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window)));
    MEASURE("put_rate", 1000, STREAM, FLUSHED(for (int k = 0; k < STREAM; k++) MPI_Put(&one, 1, MPI_LONG, 1, 8 * k, 1, MPI_LONG, window)));
    MEASURE("add_rate", 1000, STREAM, FLUSHED(for (int k = 0; k < STREAM; k++) MPI_Accumulate(&one, 1, MPI_LONG, 1, 8 * k, 1, MPI_LONG, MPI_SUM, window)));
    MEASURE("put_4KiB", 30000, 1, FLUSHED(MPI_Put(buffer, 4096, MPI_BYTE, 1, 0, 4096, MPI_BYTE, window)));
    MEASURE("put_1MiB", 300, 1, FLUSHED(MPI_Put(buffer, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window)));
    MEASURE("put_1MiB/nbi", 300, 2, FLUSHED(for (int k = 0; k < 2; k++) MPI_Put(buffer, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window)));
    MEASURE("get_1MiB", 300, 1, LOCALLY(MPI_Get(buffer, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window)));
    MEASURE("put_64MiB", 4, 1, FLUSHED(MPI_Put(buffer, BIG, MPI_BYTE, 1, 0, BIG, MPI_BYTE, window)));
    MEASURE("random_xor", 200000, 1, {
        seed ^= seed << 13; seed ^= seed >> 7; seed ^= seed << 17;
        int target = (seed >> 32) % 2;
        MPI_Accumulate(&seed, 1, MPI_UNSIGNED_LONG, target, 8 * (seed % TABLE), 1, MPI_UNSIGNED_LONG, MPI_BXOR, window);
        MPI_Win_flush_local(target, window);
    });
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv) {
    join(argc, argv);
    size_t bytes = wanted("put_64MiB") ? BIG : TABLE * sizeof(long);
    buffer = memset(private_buffer(bytes), 1, bytes);

    MEASURE("put_rate", 1000, STREAM, deliver(STREAM, 8, 8));
    MEASURE("put_1MiB", 300, 1, deliver(1, MIB, 0));
    MEASURE("put_1MiB/nbi", 300, 2, deliver(2, MIB, 0));
    if (!getenv("NO_WINDOWS")) through_a_window(bytes);
    MPI_Finalize();
    return 0;
}
