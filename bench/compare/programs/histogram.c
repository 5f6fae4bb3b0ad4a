/* Counts random samples in a million bins, which are dealt to the PEs in turn. Each PE draws its share
 * of the samples, and adds each to its bin with an atomic operation, wherever that bin is.
 *
 * Weighted by a hash of each bin's number, the counts must add up to what the samples do.
 * If so, the program prints the nanoseconds that the counting took.
 *
 *     oshcc -O2 histogram.c -o histogram && oshrun -n 2 ./histogram [samples]
 */
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BINS = 1 << 20 };

static double now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static uint64_t hash(uint64_t x) {
    for (int i = 0; i < 2; i++) x = (x + 1 + (x >> 29)) * 0x9e3779b97f4a7c15;
    return x ^ x >> 32;
}

/* A sample is the mean of two uniform numbers, so the middle bins get the most. */
static unsigned bin_of(long sample) {
    uint64_t bits = hash(sample);
    return (bits % BINS + (bits >> 32) % BINS) / 2;
}

int main(int argc, char **argv) {
    long samples = argc > 1 ? atol(argv[1]) : 8000000;
    shmem_init();
    unsigned me = shmem_my_pe(), pes = shmem_n_pes(), bins_each = (BINS + pes - 1) / pes;

    long *counts = shmem_malloc(bins_each * sizeof *counts);
    memset(counts, 0, bins_each * sizeof *counts);
    unsigned long *checksum = shmem_calloc(1, sizeof *checksum); /* this PE's samples', less its counts' */

    shmem_barrier_all();
    double start = now_ns();
    for (long sample = me; sample < samples; sample += pes) {
        unsigned bin = bin_of(sample);
        shmem_long_atomic_add(&counts[bin / pes], 1, bin % pes);
    }
    shmem_barrier_all();
    double took = now_ns() - start;

    for (long sample = me; sample < samples; sample += pes) *checksum += hash(bin_of(sample));
    for (unsigned i = 0; i < bins_each; i++) *checksum -= counts[i] * hash(i * pes + me);
    shmem_barrier_all();
    unsigned long difference = 0; /* summed by gets, since atomics that did nothing would pass their own check */
    for (unsigned pe = 0; me == 0 && pe < pes; pe++) difference += shmem_ulong_g(checksum, pe);
    if (difference != 0) {
        fputs("histogram: samples were lost, or counted in the wrong bin\n", stderr);
        shmem_global_exit(1);
    }
    if (me == 0) printf("histogram %.0f\n", took);
    fflush(stdout);
    shmem_finalize();
    return 0;
}
