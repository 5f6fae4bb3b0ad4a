// Atomics. See table.h.
#include "table.h"

// An operation with one operand: without a result, with one, and with one that may come as late as the next quiet.
#define UPDATES(name, T, verb, op)                                                                                     \
    WITH_CTX(void, name##_atomic_##verb, (T *dest, T value, int pe), UPDATE(T, op, dest, value, pe))                   \
    WITH_CTX(T, name##_atomic_fetch_##verb, (T *dest, T value, int pe), return FETCH(T, op, dest, value, 0, pe))       \
    WITH_CTX(void, name##_atomic_fetch_##verb##_nbi, (T *fetch, T *dest, T value, int pe),                             \
             FETCH_NBI(T, op, dest, value, 0, pe))

#define LOADS_AND_STORES(name, T)                                                                                      \
    WITH_CTX(T, name##_atomic_fetch, (const T *source, int pe), return FETCH(T, ATOMIC_LOAD, source, 0, 0, pe))        \
    WITH_CTX(void, name##_atomic_fetch_nbi, (T *fetch, const T *source, int pe),                                       \
             FETCH_NBI(T, ATOMIC_LOAD, source, 0, 0, pe))                                                              \
    WITH_CTX(void, name##_atomic_set, (T *dest, T value, int pe), UPDATE(T, ATOMIC_SWAP, dest, value, pe))             \
    WITH_CTX(T, name##_atomic_swap, (T *dest, T value, int pe), return FETCH(T, ATOMIC_SWAP, dest, value, 0, pe))      \
    WITH_CTX(void, name##_atomic_swap_nbi, (T *fetch, T *dest, T value, int pe),                                       \
             FETCH_NBI(T, ATOMIC_SWAP, dest, value, 0, pe))

#define ARITHMETIC(name, T)                                                                                            \
    WITH_CTX(T, name##_atomic_compare_swap, (T *dest, T cond, T value, int pe),                                        \
             return FETCH(T, ATOMIC_COMPARE_SWAP, dest, value, cond, pe))                                              \
    WITH_CTX(void, name##_atomic_compare_swap_nbi, (T *fetch, T *dest, T cond, T value, int pe),                       \
             FETCH_NBI(T, ATOMIC_COMPARE_SWAP, dest, value, cond, pe))                                                 \
    WITH_CTX(void, name##_atomic_inc, (T *dest, int pe), UPDATE(T, ATOMIC_ADD, dest, 1, pe))                           \
    WITH_CTX(T, name##_atomic_fetch_inc, (T *dest, int pe), return FETCH(T, ATOMIC_ADD, dest, 1, 0, pe))               \
    WITH_CTX(void, name##_atomic_fetch_inc_nbi, (T *fetch, T *dest, int pe),                                           \
             FETCH_NBI(T, ATOMIC_ADD, dest, 1, 0, pe))                                                                 \
    UPDATES(name, T, add, ATOMIC_ADD)                                                                                  \
    UPDATES(name, T, and, ATOMIC_AND)                                                                                  \
    UPDATES(name, T, or, ATOMIC_OR)                                                                                    \
    UPDATES(name, T, xor, ATOMIC_XOR)

#define DEPRECATED_LOADS_AND_STORES(name, T)                                                                           \
    ROUTINE(T, shmem_##name##_fetch, (const T *source, int pe), return FETCH(T, ATOMIC_LOAD, source, 0, 0, pe))        \
    ROUTINE(void, shmem_##name##_set, (T *dest, T value, int pe), UPDATE(T, ATOMIC_SWAP, dest, value, pe))             \
    ROUTINE(T, shmem_##name##_swap, (T *dest, T value, int pe), return FETCH(T, ATOMIC_SWAP, dest, value, 0, pe))

#define DEPRECATED_ARITHMETIC(name, T)                                                                                 \
    ROUTINE(T, shmem_##name##_cswap, (T *dest, T cond, T value, int pe),                                               \
            return FETCH(T, ATOMIC_COMPARE_SWAP, dest, value, cond, pe))                                               \
    ROUTINE(void, shmem_##name##_inc, (T *dest, int pe), UPDATE(T, ATOMIC_ADD, dest, 1, pe))                           \
    ROUTINE(T, shmem_##name##_finc, (T *dest, int pe), return FETCH(T, ATOMIC_ADD, dest, 1, 0, pe))                    \
    ROUTINE(void, shmem_##name##_add, (T *dest, T value, int pe), UPDATE(T, ATOMIC_ADD, dest, value, pe))              \
    ROUTINE(T, shmem_##name##_fadd, (T *dest, T value, int pe), return FETCH(T, ATOMIC_ADD, dest, value, 0, pe))

WITH_CTX(void, signal_set, (uint64_t *sig_addr, uint64_t signal, int pe),
         UPDATE(uint64_t, ATOMIC_SWAP, sig_addr, signal, pe))
WITH_CTX(void, signal_add, (uint64_t *sig_addr, uint64_t signal, int pe),
         UPDATE(uint64_t, ATOMIC_ADD, sig_addr, signal, pe))
ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr),
        return FETCH(uint64_t, ATOMIC_LOAD, sig_addr, 0, 0, job.me))
ATOMIC_TYPES(LOADS_AND_STORES)
ATOMIC_INTEGERS(ARITHMETIC)

ROUTINE(long, shmem_swap, (long *dest, long value, int pe), return FETCH(long, ATOMIC_SWAP, dest, value, 0, pe))
ATOMIC_TYPES(DEPRECATED_LOADS_AND_STORES)
ATOMIC_INTEGERS(DEPRECATED_ARITHMETIC)
