// MPI and OpenSHMEM in one program.
#include <mpi.h>

#include "check.h"

int main(int argc, char **argv) {
    static int sum;
    int rank, size, mpi_sum;
    MPI_Init(&argc, &argv);
    begin();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &mpi_sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &sum, &me, 1);
    CHECK(rank == me && size == pes && pes > 1 && sum == mpi_sum);
    end();
    return MPI_Finalize();
}
