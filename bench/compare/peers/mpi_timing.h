/* What timing.h needs, for the MPI programs. */
#include <mpi.h>
#include "timing.h"

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static double from_first(double value) {
    MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return value;
}

/* Initialises MPI, and returns the number of ranks. */
static int join(int argc, char **argv) {
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    chosen = argv + 1;
    return ranks;
}
