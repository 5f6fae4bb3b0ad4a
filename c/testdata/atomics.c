// Atomics and locks.
#include "check.h"

#define EXTENDED(name, T)                                                                                              \
    static void extended_##name(void) {                                                                                \
        static T words[3];                                                                                             \
        T *word = &words[1], old = 1, now = 1, odd = (T)-5 / 2;                                                        \
        shmem_##name##_atomic_set(word, odd, next);                                                                    \
        shmem_quiet();                                                                                                 \
        CHECK(shmem_##name##_atomic_swap(word, 7, next) == odd && shmem_atomic_fetch(word, next) == 7);                \
        shmem_atomic_swap_nbi(&old, word, 9, next);                                                                    \
        shmem_quiet();                                                                                                 \
        shmem_ctx_##name##_atomic_fetch_nbi(SHMEM_CTX_DEFAULT, &now, word, next);                                      \
        shmem_quiet();                                                                                                 \
        CHECK(old == 7 && now == 9 && shmem_swap(word, 3, next) == 9 && shmem_##name##_fetch(word, next) == 3);        \
        shmem_barrier_all();                                                                                           \
        CHECK(words[0] == 0 && words[2] == 0);                                                                         \
    }
AMO_TYPES(EXTENDED)
EXTENDED(float, float)
EXTENDED(double, double)

#define ARITHMETIC(name, T)                                                                                            \
    static void arithmetic_##name(void) {                                                                              \
        static T sum, own;                                                                                             \
        T old[3];                                                                                                      \
        shmem_##name##_atomic_inc(&sum, 0);                                                                            \
        shmem_atomic_add(&sum, 2, 0);                                                                                  \
        shmem_##name##_atomic_fetch_add_nbi(&old[0], &sum, 3, 0);                                                      \
        shmem_atomic_fetch_inc_nbi(SHMEM_CTX_DEFAULT, &old[1], &sum, 0);                                               \
        shmem_##name##_add(&sum, 2, 0);                                                                                \
        shmem_inc(&sum, 0);                                                                                            \
        CHECK(shmem_##name##_atomic_fetch_add(&own, 4, next) == 0 && shmem_atomic_fetch_inc(&own, next) == 4);         \
        CHECK(shmem_atomic_compare_swap(&own, 4, 9, next) == 5 && shmem_##name##_cswap(&own, 5, 8, next) == 5);        \
        CHECK(shmem_fadd(&own, (T)-1, next) == 8 && shmem_##name##_finc(&own, next) == 7);                             \
        shmem_##name##_atomic_compare_swap_nbi(&old[2], &own, 8, 1, next);                                             \
        shmem_barrier_all();                                                                                           \
        CHECK(sum == (T)(me == 0 ? 10 * pes : 0) && own == 1 && old[2] == 8);                                          \
    }
AMO_TYPES(ARITHMETIC)

#define BITWISE(name, T)                                                                                               \
    static void bitwise_##name(void) {                                                                                 \
        static T word;                                                                                                 \
        T old;                                                                                                         \
        CHECK(shmem_##name##_atomic_fetch_or(&word, 12, next) == 0 && shmem_atomic_fetch_and(&word, 6, next) == 12);   \
        CHECK(shmem_##name##_atomic_fetch_xor(&word, 5, next) == 4);                                                   \
        shmem_atomic_or(&word, 7, next), shmem_fence();                                                                \
        shmem_##name##_atomic_and(&word, 14, next), shmem_fence();                                                     \
        shmem_##name##_atomic_xor(&word, 3, next), shmem_fence();                                                      \
        shmem_atomic_fetch_xor_nbi(&old, &word, 1, next);                                                              \
        shmem_barrier_all();                                                                                           \
        CHECK(old == 5 && word == 4);                                                                                  \
    }
BITWISE_TYPES(BITWISE)

static void tickets_are_unique(void) {
    enum { EACH = 500 };
    static int counter;
    int *taken = shmem_calloc((size_t)pes * EACH, sizeof(int));
    for (int i = 0; i < EACH; i++) shmem_int_atomic_inc(&taken[shmem_int_atomic_fetch_inc(&counter, pes - 1)], 0);
    shmem_barrier_all();
    for (int i = 0; me == 0 && i < pes * EACH; i++) CHECK(taken[i] == 1);
    shmem_free(taken);
}

static void locks(void) {
    enum { EACH = 300 };
    static long lock, count;
    for (int i = 0; i < EACH; i++) {
        if (i % 4 || shmem_test_lock(&lock)) shmem_set_lock(&lock);
        shmem_long_p(&count, shmem_long_g(&count, 0) + 1, 0); // clearing the lock completes this
        shmem_clear_lock(&lock);
    }
    shmem_barrier_all();
    CHECK(lock == 0 && shmem_long_g(&count, 0) == (long)pes * EACH);
    shmem_barrier_all();

    if (me == 0) CHECK(shmem_test_lock(&lock) == 0);
    shmem_barrier_all();
    CHECK(shmem_test_lock(&lock) == 1);
    shmem_barrier_all();
    if (me == 0) shmem_clear_lock(&lock);
}

int main(void) {
    begin();
#define RUN(name, T) extended_##name(), arithmetic_##name();
    AMO_TYPES(RUN)
#define RUN_BITWISE(name, T) bitwise_##name();
    BITWISE_TYPES(RUN_BITWISE)
    extended_float(), extended_double();
    tickets_are_unique();
    locks();
    return end();
}
