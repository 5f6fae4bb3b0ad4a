// Waits and tests.
#include <unistd.h>

#include "check.h"

#define TYPED(name, T)                                                                                                 \
    static void typed_##name(void) {                                                                                   \
        static T v[4];                                                                                                 \
        const T wanted[] = {(T)-1, 2, 0, 4};                                                                           \
        const int skip_2[] = {0, 0, 1, 0}, skip_all[] = {1, 1, 1, 1}, is_signed = (T)-1 < (T)1;                        \
        size_t at[4];                                                                                                  \
        CHECK(shmem_##name##_test_any(v, 4, NULL, SHMEM_CMP_NE, 0) == SIZE_MAX);                                       \
        CHECK(shmem_test_some(v, 4, at, NULL, SHMEM_CMP_NE, 0) == 0 && !shmem_test_all(v, 4, NULL, SHMEM_CMP_GT, 0));  \
        shmem_barrier_all();                                                                                           \
        for (int i = 0; i < 4; i++) shmem_p(&v[i], wanted[i], next);                                                   \
                                                                                                                       \
        shmem_##name##_wait(&v[0], 0);                                                                                 \
        shmem_##name##_wait_until(&v[0], is_signed ? SHMEM_CMP_LT : SHMEM_CMP_GT, 1);                                  \
        CHECK(shmem_wait_until_any(v, 4, NULL, SHMEM_CMP_EQ, 4) == 3);                                                 \
        shmem_##name##_wait_until_all(v, 4, skip_2, SHMEM_CMP_NE, 0);                                                  \
        shmem_wait_until_all_vector(v, 4, NULL, SHMEM_CMP_EQ, wanted);                                                 \
        CHECK(shmem_##name##_wait_until_some(v, 4, at, NULL, SHMEM_CMP_NE, 0) == 3 && at[1] == 1 && at[2] == 3);       \
        CHECK(shmem_wait_until_some_vector(v, 4, at, skip_2, SHMEM_CMP_GE, wanted) == 3);                              \
        CHECK(shmem_##name##_wait_until_any_vector(v, 4, skip_2, SHMEM_CMP_LE, wanted) != 2);                          \
        CHECK(shmem_##name##_test_all_vector(v, 4, NULL, SHMEM_CMP_EQ, wanted));                                       \
        CHECK(shmem_test_any_vector(v, 4, NULL, SHMEM_CMP_NE, wanted) == SIZE_MAX);                                    \
        CHECK(shmem_##name##_test_some_vector(v, 4, at, NULL, SHMEM_CMP_EQ, wanted) == 4);                             \
        for (T x = 1; x <= 3; x++) {                                                                                   \
            CHECK(shmem_test(&v[1], SHMEM_CMP_EQ, x) == (2 == x) && shmem_test(&v[1], SHMEM_CMP_NE, x) == (2 != x));   \
            CHECK(shmem_test(&v[1], SHMEM_CMP_GT, x) == (2 > x) && shmem_test(&v[1], SHMEM_CMP_GE, x) == (2 >= x));    \
            CHECK(shmem_test(&v[1], SHMEM_CMP_LT, x) == (2 < x) && shmem_test(&v[1], SHMEM_CMP_LE, x) == (2 <= x));    \
        }                                                                                                              \
                                                                                                                       \
        shmem_wait_until_all(v, 4, skip_all, SHMEM_CMP_EQ, 9);                                                         \
        CHECK(shmem_wait_until_any(v, 4, skip_all, SHMEM_CMP_EQ, 2) == SIZE_MAX);                                      \
        CHECK(shmem_wait_until_some(v, 0, at, NULL, SHMEM_CMP_EQ, 9) == 0);                                            \
        CHECK(shmem_test_all(v, 0, NULL, SHMEM_CMP_EQ, 9));                                                            \
    }
AMO_TYPES(TYPED)
TYPED(short, short)
TYPED(ushort, unsigned short)

static void any_starves_no_index(void) {
    static int sets[2][2];
    unsigned seen[2] = {0};
    for (int i = 0; i < 200; i++) seen[i % 2] |= 1U << shmem_int_test_any(sets[i % 2], 2, NULL, SHMEM_CMP_EQ, 0);
    CHECK(seen[0] == 3 && seen[1] == 3);
}

// The waiter is asleep by the time of the write, which changes only the upper half of the word.
static void sleepers_wake(void) {
    static long word, polled;
    if (me == 0) usleep(30000);
    if (me != 0) shmem_wait(&word, 0);
    shmem_long_p(&word, 1L << 40, next);
    shmem_wait_until(&word, SHMEM_CMP_EQ, 1L << 40);

    shmem_long_atomic_set(&polled, 1, next);
    while (!shmem_long_test(&polled, SHMEM_CMP_EQ, 1)) continue;
}

int main(void) {
    begin();
#define RUN(name, T) typed_##name();
    AMO_TYPES(RUN)
    typed_short(), typed_ushort();
    any_starves_no_index();
    sleepers_wake();
    return end();
}
