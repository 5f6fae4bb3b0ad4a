/* Sorts random keys across the PEs, several times over. Each PE owns a range of keys: its bucket.
 * A PE groups its keys by owner, reserves room in each bucket with an atomic add, and puts them
 * there. Each owner then sorts what it got, by counting.
 *
 * After each sort, every bucket must be in order and in its range, and together they must have the
 * checksum of the input. If so, the program prints the nanoseconds that the sorts took.
 *
 *     oshcc -O2 bucket_sort.c -o bucket_sort && oshrun -n 2 ./bucket_sort [sorts]
 */
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KEYS = 1 << 20, KEY_RANGE = 1 << 18 };

typedef uint32_t key;

static int me, pes;
static long share, capacity; /* keys that a PE starts with, and that its bucket can take */
static key width;            /* of a bucket's range */

static key *grouped, *sorted;
static long *places; /* for the counting sorts */

/* These are symmetric. */
static key *bucket;
static long *filled;
static unsigned long *checksum; /* this PE's input's, less its output's */

static double now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static void fail(const char *why) {
    fprintf(stderr, "bucket_sort: PE %d: %s\n", me, why);
    shmem_global_exit(1);
}

static uint64_t hash(uint64_t x) {
    for (int i = 0; i < 2; i++) x = (x + 1 + (x >> 29)) * 0x9e3779b97f4a7c15;
    return x ^ x >> 32;
}

/* Copies keys in the order of their class, (key - least) / divisor. Class c then ends at places[c]. */
static inline void counting_sort(key *out, const key *in, long count, key least, key divisor, long classes) {
    memset(places, 0, (classes + 1) * sizeof *places);
    for (long i = 0; i < count; i++) places[(in[i] - least) / divisor + 1]++;
    for (long c = 1; c < classes; c++) places[c] += places[c - 1];
    for (long i = 0; i < count; i++) out[places[(in[i] - least) / divisor]++] = in[i];
}

static void sort(const key *input) {
    counting_sort(grouped, input, share, 0, width, pes);
    for (int i = 1; i <= pes; i++) {
        int owner = (me + i) % pes; /* so that the PEs start with different owners */
        long first = owner == 0 ? 0 : places[owner - 1], count = places[owner] - first;
        long room = shmem_long_atomic_fetch_add(filled, count, owner);
        if (room + count > capacity) fail("a bucket is full");
        shmem_putmem(bucket + room, grouped + first, count * sizeof(key), owner);
    }
    shmem_barrier_all();
    counting_sort(sorted, bucket, *filled, me * width, 1, width);
}

static void check(const key *input) {
    unsigned long difference = 0;
    for (long i = 0; i < share; i++) difference += hash(input[i]);
    for (long i = 0; i < *filled; i++) {
        if (sorted[i] / width != (key)me) fail("a key is in the wrong bucket");
        if (i > 0 && sorted[i] < sorted[i - 1]) fail("keys are out of order");
        difference -= hash(sorted[i]);
    }
    *checksum = difference;
    shmem_barrier_all();
    for (int pe = 1; me == 0 && pe < pes; pe++) difference += shmem_ulong_g(checksum, pe);
    if (me == 0 && difference != 0) fail("keys were lost or changed");
}

int main(int argc, char **argv) {
    long sorts = argc > 1 ? atol(argv[1]) : 40;
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    share = KEYS / pes;
    capacity = 2 * share;
    width = (KEY_RANGE + pes - 1) / pes;

    key *input = malloc(share * sizeof(key));
    grouped = malloc(share * sizeof(key));
    sorted = malloc(capacity * sizeof(key));
    places = malloc((width + pes) * sizeof *places);
    bucket = shmem_malloc(capacity * sizeof(key));
    filled = shmem_malloc(sizeof *filled);
    checksum = shmem_calloc(1, sizeof *checksum);

    double took = 0;
    for (long round = 0; round < sorts; round++) {
        for (long i = 0; i < share; i++) input[i] = hash(round * KEYS + me * share + i) % KEY_RANGE;
        *filled = 0;
        shmem_barrier_all();
        double start = now_ns();
        sort(input);
        shmem_barrier_all();
        took += now_ns() - start;
        check(input);
    }
    if (me == 0) printf("bucket_sort %.0f\n", took);
    fflush(stdout);
    shmem_finalize();
    return 0;
}
