/* Heat spreads over a square grid whose edges wrap round: in each step, every point becomes
 * the mean of its four neighbours. Each PE has a strip of rows, and a halo row on either side.
 * PEs synchronise only with the two that they exchange rows with.
 *
 * The grid starts as a wave, which keeps its shape and fades by a known factor in each step.
 * If every point ends as it should, the program prints the nanoseconds that the steps took.
 *
 *     oshcc -O2 stencil.c -o stencil -lm && oshrun -n 2 ./stencil [steps]
 */
#include <math.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 256 };

/* A row has a copy of its last point before its first, and of its first after its last. */
typedef double row[1 + SIDE + 1];

static int me, pes;

/* The last step for which each halo has arrived. */
static struct { _Alignas(128) long top; _Alignas(128) long bottom; } *arrived;

static double now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static void fail(const char *why) {
    fprintf(stderr, "stencil: PE %d: %s\n", me, why);
    shmem_global_exit(1);
}

static int first_row(int pe) { return SIDE * pe / pes; }
static int rows_of(int pe) { return first_row(pe + 1) - first_row(pe); }

static double wave(int y, int x) { return sin(1 + 2 * M_PI * y / SIDE) * sin(2 + 2 * M_PI * x / SIDE); }

/* Two strips take turns, so a neighbour that is a step ahead writes the halo that is not being read.
 * It cannot get further ahead without this PE's next rows. */
static void exchange_halos(row *strip, long step) {
    int above = (me + pes - 1) % pes, below = (me + 1) % pes;
    shmem_putmem(strip[rows_of(above) + 1], strip[1], sizeof(row), above);
    shmem_putmem(strip[0], strip[rows_of(me)], sizeof(row), below);
    shmem_fence();
    shmem_long_p(&arrived->bottom, step, above);
    shmem_long_p(&arrived->top, step, below);
    shmem_long_wait_until(&arrived->top, SHMEM_CMP_GE, step);
    shmem_long_wait_until(&arrived->bottom, SHMEM_CMP_GE, step);
}

static void relax(row *restrict next, row *restrict strip, int rows) {
    for (int y = 1; y <= rows; y++) {
        for (int x = 1; x <= SIDE; x++)
            next[y][x] = (strip[y - 1][x] + strip[y + 1][x] + strip[y][x - 1] + strip[y][x + 1]) / 4;
        next[y][0] = next[y][SIDE];
        next[y][SIDE + 1] = next[y][1];
    }
}

int main(int argc, char **argv) {
    long steps = argc > 1 ? atol(argv[1]) : 12000;
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    if (pes > SIDE) fail("there are more PEs than rows");

    int rows = rows_of(me), most_rows = (SIDE + pes - 1) / pes;
    row *strips[2];
    for (int i = 0; i < 2; i++) strips[i] = shmem_align(128, (most_rows + 2) * sizeof(row));
    arrived = shmem_align(128, sizeof *arrived);
    arrived->top = arrived->bottom = -1;
    for (int y = 1; y <= rows; y++)
        for (int x = 0; x <= SIDE + 1; x++) strips[0][y][x] = wave(first_row(me) + y, x);

    shmem_barrier_all();
    double start = now_ns();
    for (long step = 0; step < steps; step++) {
        exchange_halos(strips[step % 2], step);
        relax(strips[(step + 1) % 2], strips[step % 2], rows);
    }
    shmem_barrier_all();
    double took = now_ns() - start;

    double height = pow(cos(2 * M_PI / SIDE), steps);
    for (int y = 1; y <= rows; y++)
        for (int x = 1; x <= SIDE; x++) {
            double error = strips[steps % 2][y][x] - height * wave(first_row(me) + y, x);
            if (!(fabs(error) < 1e-11)) fail("a point is off the wave");
        }
    shmem_barrier_all();
    if (me == 0) printf("stencil %.0f\n", took);
    fflush(stdout);
    shmem_finalize();
    return 0;
}
