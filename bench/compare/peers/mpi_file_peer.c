/* The reference file workloads, written against any MPI library: all ranks write 16 MiB each over one file.
 * Usage: mpirun -n N mpi_file_peer [workload...], with the file's name in BENCH_FILE. */
#include "mpi_timing.h"

enum { ELEMENTS = 2 << 20, PIECE = 8 };

int main(int argc, char **argv) {
    int n = join(argc, argv);

    double *block = private_buffer(ELEMENTS * sizeof(double));
    for (long i = 0; i < ELEMENTS; i++) block[i] = me + 1;
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, getenv("BENCH_FILE"), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);

    MPI_File_set_view(file, (MPI_Offset)me * ELEMENTS * sizeof(double), MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
    MEASURE("write_contiguous", 2, 1, {
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        MPI_File_write_all(file, block, ELEMENTS, MPI_DOUBLE, MPI_STATUS_IGNORE);
        barrier();
    });

    MEASURE("write_new", 2, 1, {
        MPI_File_set_size(file, 0);
        barrier();
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        MPI_File_write_all(file, block, ELEMENTS, MPI_DOUBLE, MPI_STATUS_IGNORE);
        barrier();
    });

    MPI_Datatype pieces;
    MPI_Type_vector(ELEMENTS / PIECE, PIECE, n * PIECE, MPI_DOUBLE, &pieces);
    MPI_Type_commit(&pieces);
    MPI_File_set_view(file, me * PIECE * sizeof(double), MPI_DOUBLE, pieces, "native", MPI_INFO_NULL);
    MEASURE("write_interleaved", 2, 1, {
        MPI_File_seek(file, 0, MPI_SEEK_SET);
        MPI_File_write_all(file, block, ELEMENTS, MPI_DOUBLE, MPI_STATUS_IGNORE);
        barrier();
    });
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
