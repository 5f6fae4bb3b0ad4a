// Waits and tests. See table.h.
#include "table.h"

// The routines on sets of variables, which compare with one value or with a vector of them.
#define SETS(T, prefix, suffix, check, all_result, all_return, values_parameter, values, step)                         \
    ROUTINE(all_result, prefix##_all##suffix,                                                                          \
            (T *ivars, size_t nelems, const int *status, int cmp, values_parameter),                                   \
            all_return check(CALL, SET(ALL, T, NULL, values, step)))                                                   \
    ROUTINE(size_t, prefix##_any##suffix, (T *ivars, size_t nelems, const int *status, int cmp, values_parameter),     \
            return check(CALL, SET(ANY, T, NULL, values, step)))                                                       \
    ROUTINE(size_t, prefix##_some##suffix,                                                                             \
            (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, values_parameter),                  \
            return check(CALL, SET(SOME, T, indices, values, step)))

#define WAITS(name, T)                                                                                                 \
    ROUTINE(void, shmem_##name##_wait_until, (T *ivar, int cmp, T cmp_value),                                          \
            wait_until(CALL, ivar, INTEGER(T), cmp, (uint64_t)cmp_value))                                              \
    ROUTINE(void, shmem_##name##_wait, (T *ivar, T cmp_value),                                                         \
            wait_until(CALL, ivar, INTEGER(T), SHMEM_CMP_NE, (uint64_t)cmp_value))                                     \
    ROUTINE(int, shmem_##name##_test, (T *ivar, int cmp, T cmp_value),                                                 \
            return test_one(CALL, ivar, INTEGER(T), cmp, (uint64_t)cmp_value))                                         \
    SETS(T, shmem_##name##_wait_until, , wait_for_set, void, (void), T cmp_value, &cmp_value, 0)                       \
    SETS(T, shmem_##name##_wait_until, _vector, wait_for_set, void, (void), const T *cmp_values, cmp_values, 1)        \
    SETS(T, shmem_##name##_test, , test_set, int, return (int), T cmp_value, &cmp_value, 0)                            \
    SETS(T, shmem_##name##_test, _vector, test_set, int, return (int), const T *cmp_values, cmp_values, 1)

ROUTINE(uint64_t, shmem_signal_wait_until, (uint64_t *sig_addr, int cmp, uint64_t cmp_value),
        return wait_until(CALL, sig_addr, INTEGER(uint64_t), cmp, cmp_value))
ROUTINE(void, shmem_wait_until, (long *ivar, int cmp, long cmp_value),
        wait_until(CALL, ivar, INTEGER(long), cmp, (uint64_t)cmp_value))
ROUTINE(void, shmem_wait, (long *ivar, long cmp_value),
        wait_until(CALL, ivar, INTEGER(long), SHMEM_CMP_NE, (uint64_t)cmp_value))
WAIT_TYPES(WAITS)
