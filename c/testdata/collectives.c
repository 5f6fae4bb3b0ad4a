// Collectives, on teams and on active sets.
#include <complex.h>

#include "check.h"

enum { MAX_PES = 8 };

static long sync_array[SHMEM_SYNC_SIZE];

#define TYPED(name, T)                                                                                                 \
    static void typed_##name(shmem_team_t team) {                                                                      \
        static T source[3 * MAX_PES], dest[MAX_PES * MAX_PES];                                                         \
        int rank = shmem_team_my_pe(team), size = shmem_team_n_pes(team);                                              \
        for (int i = 0; i < 3 * MAX_PES; i++) source[i] = (T)(10 * rank + i);                                          \
        CHECK(shmem_##name##_broadcast(team, dest, source, 2, size - 1) == 0);                                         \
        CHECK(dest[0] == (T)(10 * (size - 1)) && dest[1] == dest[0] + 1);                                              \
        shmem_fcollect(team, dest, source, 2);                                                                         \
        for (int i = 0; i < 2 * size; i++) CHECK(dest[i] == (T)(i / 2 * 10 + i % 2));                                  \
        shmem_##name##_collect(team, dest, source, (size_t)rank);                                                      \
        for (int from = 0, at = 0; from < size; from++)                                                                \
            for (int i = 0; i < from; i++) CHECK(dest[at++] == (T)(10 * from + i));                                    \
        shmem_alltoall(team, dest, source, 2);                                                                         \
        for (int i = 0; i < 2 * size; i++) CHECK(dest[i] == (T)(i / 2 * 10 + 2 * rank + i % 2));                       \
        dest[1] = 99;                                                                                                  \
        shmem_##name##_alltoalls(team, dest, source, 2, 3, 1);                                                         \
        for (int i = 0; i < size; i++) CHECK(dest[2 * i] == (T)(10 * i + 3 * rank) && dest[1] == 99);                  \
                                                                                                                       \
        T odd = (T)-3 / 2; /* negative, fractional or large, as the type allows */                                     \
        source[0] = rank == 0 ? odd : 1;                                                                               \
        source[1] = rank < 2 ? 3 : 1;                                                                                  \
        source[2] = (T)(rank + 1);                                                                                     \
        shmem_##name##_min_reduce(team, &dest[0], source, 1);                                                          \
        shmem_max_reduce(team, &dest[1], source, 1);                                                                   \
        CHECK(dest[0] == (size == 1 || odd < 1 ? odd : 1) && dest[1] == (size == 1 || odd > 1 ? odd : 1));             \
        shmem_##name##_prod_reduce(team, &dest[0], &source[1], 1);                                                     \
        shmem_sum_reduce(team, &dest[1], &source[2], 1);                                                               \
        shmem_##name##_sum_inscan(team, &dest[2], &source[2], 1);                                                      \
        shmem_sum_exscan(team, &source[2], &source[2], 1);                                                             \
        CHECK(dest[0] == (size == 1 ? 3 : 9) && dest[1] == (T)(size * (size + 1) / 2));                                \
        CHECK(dest[2] == (T)((rank + 1) * (rank + 2) / 2) && source[2] == (T)(rank * (rank + 1) / 2));                 \
    }
REAL_TYPES(TYPED)

#define BITWISE(name, T)                                                                                               \
    static void bitwise_##name(void) {                                                                                 \
        static T source, dest[3];                                                                                      \
        source = (T)(1 << me | 256);                                                                                   \
        shmem_##name##_and_reduce(SHMEM_TEAM_WORLD, &dest[0], &source, 1);                                             \
        shmem_or_reduce(SHMEM_TEAM_WORLD, &dest[1], &source, 1);                                                       \
        shmem_##name##_xor_reduce(SHMEM_TEAM_WORLD, &dest[2], &source, 1);                                             \
        T all = (T)((1 << pes) - 1);                                                                                   \
        CHECK(dest[0] == (pes == 1 ? 257 : 256) && dest[1] == (all | 256) && dest[2] == (all | (T)(pes % 2 * 256)));   \
    }
BITWISE_TYPES(BITWISE)

static void complex_numbers(void) {
    static double complex wide, wide_work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static float complex narrow;
    wide = me < 2 ? I : 1;
    narrow = 1 + 2 * I;
    shmem_complexd_prod_to_all(&wide, &wide, 1, 0, 0, pes, wide_work, sync_array);
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &narrow, &narrow, 1);
    CHECK(wide == (pes == 1 ? I : -1) && narrow == (float)pes * (1 + 2 * I));
}

// Long buffers take other paths than short ones, and statics, the heap and private memory each their own.
static void long_buffers(void) {
    enum { COUNT = 40000 };
    static long double statics[COUNT];
    long double *places[] = {statics, shmem_malloc(sizeof statics), malloc(sizeof statics)};
    for (int from = 0; from < 3; from++) {
        long double *source = places[from], *dest = places[(from + 1) % 3];
        for (int i = 0; i < COUNT; i++) source[i] = i + me + 0x1p-40L; // too fine for a double
        shmem_longdouble_sum_reduce(SHMEM_TEAM_WORLD, dest, source, COUNT);
        for (int i = 0; i < COUNT; i++) CHECK(dest[i] == pes * (i + 0x1p-40L) + pes * (pes - 1) / 2);
        shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, sizeof statics, pes - 1);
        for (int i = 0; i < COUNT; i++) CHECK(dest[i] == i + pes - 1 + 0x1p-40L);
    }
    shmem_free(places[1]);
    free(places[2]);
}

static void overlapping_buffers(void) {
    static int data[MAX_PES + 1];
    data[me] = me + 1;
    shmem_int_fcollect(SHMEM_TEAM_WORLD, data, &data[me], 1);
    for (int i = 0; i < pes; i++) CHECK(data[i] == i + 1);
    data[0] = me;
    shmem_int_broadcast(SHMEM_TEAM_WORLD, data, data, 1, pes - 1);
    CHECK(data[0] == pes - 1);
}

// Only the members call, and each PE is in several sets.
static void active_set(int start, int log_stride, int size) {
    static int64_t source[MAX_PES], dest[2 * MAX_PES], arrived;
    static int sum, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    int stride = 1 << log_stride, rank = (me - start) / stride;
    if (me < start || (me - start) % stride || rank >= size) return;

    for (int i = 0; i < MAX_PES; i++) source[i] = 100 * me + i;
    dest[0] = -1;
    shmem_broadcast64(dest, source, 1, size - 1, start, log_stride, size, sync_array);
    CHECK(dest[0] == (rank == size - 1 ? -1 : 100 * (start + (size - 1) * stride)));
    shmem_fcollect64(dest, source, 1, start, log_stride, size, sync_array);
    for (int i = 0; i < size; i++) CHECK(dest[i] == 100 * (start + i * stride));
    shmem_collect32(dest, &source[1], rank == 0 ? 2 : 0, start, log_stride, size, sync_array);
    CHECK(dest[0] == 100 * start + 1);
    shmem_alltoall64(dest, source, 1, start, log_stride, size, sync_array);
    for (int i = 0; i < size; i++) CHECK(dest[i] == 100 * (start + i * stride) + rank);
    shmem_alltoalls64(dest, source, 2, 1, 1, start, log_stride, size, sync_array);
    for (int i = 0; i < size; i++) CHECK(dest[2 * i] == 100 * (start + i * stride) + rank);
    sum = rank;
    shmem_int_sum_to_all(&sum, &sum, 1, start, log_stride, size, work, sync_array);
    CHECK(sum == size * (size - 1) / 2);

    arrived = 0;
    shmem_sync(start, log_stride, size, sync_array);
    shmem_int64_atomic_inc(&arrived, start);
    shmem_barrier(start, log_stride, size, sync_array);
    CHECK(arrived == (rank == 0 ? size : 0));
}

static void every_active_set(void) {
    for (int start = 0; start < pes; start++)
        for (int log_stride = 0; log_stride < 3; log_stride++)
            for (int size = 1; start + ((size - 1) << log_stride) < pes; size++) active_set(start, log_stride, size);
}

int main(void) {
    begin();
    CHECK(pes <= MAX_PES);
    shmem_team_t reversed;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, NULL, 0, &reversed) == 0);
#define RUN(name, T) typed_##name(SHMEM_TEAM_WORLD), typed_##name(reversed);
    REAL_TYPES(RUN)
#define RUN_BITWISE(name, T) bitwise_##name();
    BITWISE_TYPES(RUN_BITWISE)
    complex_numbers();
    long_buffers();
    overlapping_buffers();
    every_active_set();

    shmem_finalize(); // which forgets the sets
    begin();
    every_active_set();
    return end();
}
