// Barriers, short reductions and waits, which start in C and may end in Go. Every call is repeated, since Go makes the
// first of each. PEs dawdle at random, so that the others give up on C at each point of a step.
#include <math.h>
#include <unistd.h>

#include "check.h"

enum { MOST = 33 }; // one more than C reduces

static long sync_array[SHMEM_SYNC_SIZE];

static void dawdle(void) {
    static unsigned seed;
    if (!seed) seed = (unsigned)me + 1;
    int dice = rand_r(&seed) % (40 * pes);
    if (dice < 2) usleep(dice ? 50 : 3000);
}

static void barriers(void) {
    static long round_seen[2];
    for (long round = 1; round <= 600; round++) {
        dawdle();
        shmem_long_p(&round_seen[round % 2], round, next);
        if (round % 3 == 0) shmem_barrier_all();
        if (round % 3 == 1) shmem_barrier(0, 0, pes, sync_array);
        if (round % 3 == 2) shmem_quiet(), shmem_sync_all();
        CHECK(round_seen[round % 2] == round);
    }
}

// Calls that C makes, that Go makes, and that each makes for some members, in turns and on several teams.
static void mixed_calls(shmem_team_t reversed) {
    static long source[MOST], dest[MOST], work[MOST + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    for (int round = 0; round < 600; round++) {
        long on_stack[MOST], *in = round % 7 == me ? on_stack : source, *out = round % 4 ? dest : in;
        int count = round % 5 ? 1 + round % 2 : MOST - round % 2, first = round % 3 == 2 ? pes / 2 : 0;
        if (me < first) continue;
        for (int i = 0; i < count; i++) in[i] = round * (me + 1L) + i;
        dawdle();
        if (round % 3 == 0) shmem_long_sum_reduce(SHMEM_TEAM_WORLD, out, in, (size_t)count);
        if (round % 3 == 1) shmem_long_sum_reduce(reversed, out, in, (size_t)count), shmem_team_sync(reversed);
        if (round % 3 == 2) shmem_long_sum_to_all(out, in, count, first, 0, pes - first, work, sync_array);
        for (int i = 0; i < count; i++)
            CHECK(out[i] == round * (pes * (pes + 1L) - first * (first + 1L)) / 2 + (long)i * (pes - first));
    }
}

// Only Go takes a buffer on the stack, so these compare the bits that C and Go compute.
#define SAME_BITS(name, T, op, values)                                                                                 \
    for (int round = 0; round < 8; round++) {                                                                          \
        enum { COUNT = sizeof values / sizeof *values };                                                               \
        static T source[COUNT], in_c[COUNT];                                                                           \
        T in_go[COUNT];                                                                                                \
        for (int i = 0; i < COUNT; i++) source[i] = (T)values[(i + me * (round + 1)) % COUNT];                         \
        shmem_##name##_##op##_reduce(SHMEM_TEAM_WORLD, in_go, source, COUNT);                                          \
        shmem_##name##_##op##_reduce(SHMEM_TEAM_WORLD, in_c, source, COUNT);                                           \
        CHECK(memcmp(in_c, in_go, sizeof in_c) == 0);                                                                  \
    }

#define ARITHMETIC(name, T, values)                                                                                    \
    SAME_BITS(name, T, sum, values) SAME_BITS(name, T, prod, values)                                                   \
    SAME_BITS(name, T, min, values) SAME_BITS(name, T, max, values)

#define INTEGER(name)                                                                                                  \
    ARITHMETIC(name, name##_t, integers)                                                                               \
    SAME_BITS(name, name##_t, and, integers) SAME_BITS(name, name##_t, or, integers)                                   \
    SAME_BITS(name, name##_t, xor, integers)

#define FLOATING(T) ARITHMETIC(T, T, fractions) ARITHMETIC(T, T, zeros) ARITHMETIC(T, T, specials)

static void same_bits(void) {
    static const int64_t integers[] = {-1, 3, INT64_MAX, 0x7f7f7f7f, INT64_MIN + 0x80808081, -77, 0x5555};
    static const double fractions[] = {0.1, 1e17, -0.7, -1e17, 3, 1e-9, 1e8}, zeros[] = {0.0, -0.0, -0.0, 0.0, 0.0};
    static const double specials[] = {NAN, 1, INFINITY, -INFINITY, 0, -NAN, 1.75};
    INTEGER(int8) INTEGER(int16) INTEGER(int32) INTEGER(int64)
    INTEGER(uint8) INTEGER(uint16) INTEGER(uint32) INTEGER(uint64)
    FLOATING(float) FLOATING(double)
}

// In the last laps the token moves by plain stores, which wake nobody.
static void ring(void) {
    static long token;
    long *direct = shmem_ptr(&token, next);
    for (long lap = 1; lap <= 500; lap++) {
        long awaited = me == 0 ? lap - 1 : lap;
        shmem_long_wait_until(&token, SHMEM_CMP_EQ, awaited);
        CHECK(token == awaited);
        dawdle();
        if (direct && lap > 480)
            __atomic_store_n(direct, lap, __ATOMIC_RELEASE);
        else
            shmem_long_p(&token, lap, next);
    }
}

// Each mistake follows calls that have taught C all that it needs to make both sides of it.
static void make_mistake(const char *name) {
    static long x[2];
    long *theirs = shmem_ptr(x, 0);
    for (int round = 0; round < 3; round++) {
        shmem_barrier_all();
        shmem_sync_all();
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, x, x, 1);
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, x, x, 2);
        shmem_ulong_sum_reduce(SHMEM_TEAM_WORLD, (unsigned long *)x, (unsigned long *)x, 1);
    }
#define CASE(which) if (me == 1 && strcmp(name, which) == 0)
    CASE("barrier") shmem_barrier_all(); // site: barrier
    CASE("count") shmem_long_sum_reduce(SHMEM_TEAM_WORLD, x, x, 2); // site: count
    CASE("type") shmem_ulong_sum_reduce(SHMEM_TEAM_WORLD, (unsigned long *)x, (unsigned long *)x, 1); // site: type
    CASE("operator") shmem_long_max_reduce(SHMEM_TEAM_WORLD, x, x, 1); // site: operator
    CASE("overlap") shmem_long_sum_reduce(SHMEM_TEAM_WORLD, theirs, x, 1);
    CASE("wild") shmem_long_sum_reduce(SHMEM_TEAM_WORLD, x, (long *)8192, 1); // site: wild
    CASE("sync") shmem_sync_all(); // site: sync
    if (strcmp(name, "sync") == 0) shmem_barrier_all(); // site: others' barrier
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, x, x, 1); // site: others
    shmem_barrier_all();
    CHECK(!"the mistake was found");
}

int main(int argc, char **argv) {
    begin();
    if (argc > 1) make_mistake(argv[1]);
    shmem_team_t reversed;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &reversed) == 0);
    barriers();
    mixed_calls(reversed);
    same_bits();
    ring();
    return end();
}
