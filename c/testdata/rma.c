// Puts, gets, signals and ordering.
#include "check.h"

#define TYPED(name, T)                                                                                                 \
    static void typed_##name(void) {                                                                                   \
        static T target[12];                                                                                           \
        T values[] = {(T)(me + 1), 20, 30, 40}, got[6] = {0};                                                          \
        shmem_##name##_p(&target[0], values[0], next);                                                                 \
        shmem_##name##_put(&target[1], values, 2, next);                                                               \
        shmem_ctx_##name##_put_nbi(SHMEM_CTX_DEFAULT, &target[3], &values[2], 1, next);                                \
        shmem_iput(&target[4], values, 2, 3, 2, next);                                                                 \
        shmem_ibput(SHMEM_CTX_DEFAULT, &target[7], values, 3, 2, 2, 2, next);                                          \
        shmem_barrier_all();                                                                                           \
        T from = (T)(previous + 1), want[] = {from, from, 20, 30, from, 0, 40, from, 20, 0, 30, 40};                   \
        for (int i = 0; i < 12; i++) CHECK(target[i] == want[i]);                                                      \
                                                                                                                       \
        CHECK(shmem_##name##_g(&target[0], next) == values[0] && shmem_g(&target[2], next) == 20);                     \
        shmem_##name##_get(got, &target[1], 2, next);                                                                  \
        shmem_get_nbi(&got[2], &target[3], 1, next);                                                                   \
        shmem_quiet();                                                                                                 \
        CHECK(got[0] == values[0] && got[1] == 20 && got[2] == 30 && got[3] == 0);                                     \
        shmem_##name##_iget(got, &target[2], 3, 4, 2, next);                                                           \
        CHECK(got[0] == 20 && got[1] == 20 && got[3] == 40);                                                           \
        shmem_##name##_ibget(got, &target[2], 4, 8, 2, 2, next);                                                       \
        CHECK(got[0] == 20 && got[1] == 30 && got[3] == 40 && got[4] == 30 && got[5] == 40);                           \
    }
REAL_TYPES(TYPED)

#define SIZED(bits)                                                                                                    \
    static void sized_##bits(void) {                                                                                   \
        enum { SIZE = bits / 8 };                                                                                      \
        unsigned char *target = shmem_calloc(6, SIZE), ones[2 * SIZE], got[6 * SIZE] = {0};                            \
        memset(ones, 1, sizeof ones);                                                                                  \
        shmem_put##bits(target, ones, 1, next);                                                                        \
        shmem_iput##bits(target + 2 * SIZE, ones, 2, 1, 2, next);                                                      \
        shmem_pe_quiet(&next, 1);                                                                                      \
        shmem_get##bits(got, target, 6, next);                                                                         \
        for (int i = 0; i < 6 * SIZE; i++) CHECK(got[i] == (i / SIZE % 2 == 0));                                       \
        shmem_free(target);                                                                                            \
    }
SIZED(8)
SIZED(16)
SIZED(32)
SIZED(64)
SIZED(128)

static void long_transfers(void) {
    enum { COUNT = 400001 };
    int *target = shmem_malloc(COUNT * sizeof(int)), *own = malloc(COUNT * sizeof(int));
    for (int i = 0; i < COUNT; i++) own[i] = i ^ me;
    shmem_putmem_nbi(target, own, COUNT * sizeof(int), next);
    shmem_barrier_all();
    shmem_getmem(own, target, COUNT * sizeof(int), next);
    for (int i = 0; i < COUNT; i++) CHECK(own[i] == (i ^ me) && target[i] == (i ^ previous));
    free(own);
    shmem_free(target);
}

// Each round's data must be there when its flag is, whether a fence or a signal orders the two.
static void ordering(void) {
    static long data[2][8], flag, acknowledged;
    static uint64_t signal;
    for (long round = 1; round <= 200; round++) {
        long values[8] = {round, [7] = round};
        shmem_long_put(data[0], values, 8, next);
        shmem_fence();
        shmem_long_atomic_set(&flag, round, next);
        shmem_put_signal(data[1], values, 8, &signal, round % 2 ? (uint64_t)round : 1,
                         round % 2 ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD, next);
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        CHECK(data[0][0] == round && data[0][7] == round);
        CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GE, (uint64_t)round) == (uint64_t)round);
        CHECK(data[1][0] == round && data[1][7] == round);
        shmem_long_p(&acknowledged, round, previous);
        shmem_long_wait_until(&acknowledged, SHMEM_CMP_GE, round);
    }
}

static void bare_signals(void) {
    static uint64_t sum, set;
    shmem_putmem_signal_nbi(NULL, NULL, 0, &sum, 1, SHMEM_SIGNAL_ADD, 0);
    shmem_signal_add(&sum, 10, 0);
    shmem_signal_set(SHMEM_CTX_DEFAULT, &set, UINT64_MAX, next);
    shmem_barrier_all();
    CHECK(shmem_signal_fetch(&sum) == (me == 0 ? 11U * (unsigned)pes : 0) && shmem_signal_fetch(&set) == UINT64_MAX);
}

static void oddities(void) {
    static const int constant[] = {7, 8};
    CHECK(shmem_int_g(&constant[1], next) == 8);
    shmem_putmem(NULL, NULL, 0, next);
    shmem_int_iget(NULL, NULL, 1, 1, 0, next);
}

int main(void) {
    begin();
#define RUN(name, T) typed_##name();
    REAL_TYPES(RUN)
    sized_8(), sized_16(), sized_32(), sized_64(), sized_128();
    long_transfers();
    ordering();
    bare_signals();
    oddities();
    return end();
}
