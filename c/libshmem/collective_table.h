// Collectives on teams, and the deprecated ones on active sets. See table.h.
#include "table.h"

#define ON_TEAM(name, T, parameters, ...)                                                                              \
    ROUTINE(int, shmem_##name, (shmem_team_t team, T *dest, const T *source, UNWRAP parameters),                       \
            return on_team(CALL, team, COLLECTIVE(__VA_ARGS__)))

#define MOVES(prefix, suffix, T, bytes)                                                                                \
    ON_TEAM(prefix##broadcast##suffix, T, (size_t nelems, int PE_root), BROADCAST, nelems, bytes, .root = PE_root)     \
    ON_TEAM(prefix##collect##suffix, T, (size_t nelems), COLLECT, nelems, bytes, .root = 0)                            \
    ON_TEAM(prefix##fcollect##suffix, T, (size_t nelems), FCOLLECT, nelems, bytes, .root = 0)                          \
    ON_TEAM(prefix##alltoall##suffix, T, (size_t nelems), ALLTOALL, nelems, bytes, .root = 0)                          \
    ON_TEAM(prefix##alltoalls##suffix, T, (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), ALLTOALLS, nelems, bytes,     \
            .dst = dst, .sst = sst)

#define TYPED_MOVES(name, T) MOVES(name##_, , T, sizeof(T))

#define ON_ACTIVE_SET(name, parameters, ...)                                                                           \
    ROUTINE(void, shmem_##name,                                                                                        \
            (void *dest, const void *source, UNWRAP parameters, int PE_start, int logPE_stride, int PE_size,           \
             long *pSync),                                                                                             \
            (void)pSync; on_active_set(CALL, PE_start, logPE_stride, PE_size, COLLECTIVE(__VA_ARGS__)))

#define SIZED_MOVES(bits)                                                                                              \
    ON_ACTIVE_SET(broadcast##bits, (size_t nelems, int PE_root), BROADCAST, nelems, (bits) / 8, .root = PE_root)       \
    ON_ACTIVE_SET(collect##bits, (size_t nelems), COLLECT, nelems, (bits) / 8, .root = 0)                              \
    ON_ACTIVE_SET(fcollect##bits, (size_t nelems), FCOLLECT, nelems, (bits) / 8, .root = 0)                            \
    ON_ACTIVE_SET(alltoall##bits, (size_t nelems), ALLTOALL, nelems, (bits) / 8, .root = 0)                            \
    ON_ACTIVE_SET(alltoalls##bits, (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), ALLTOALLS, nelems, (bits) / 8,       \
                  .dst = dst, .sst = sst)

#define REDUCTION(name, T, operator)                                                                                   \
    ON_TEAM(name##_reduce, T, (size_t nreduce), REDUCE, nreduce, sizeof(T), .op = operator, .number = NUMBER(T))       \
    ROUTINE(void, shmem_##name##_to_all,                                                                               \
            (T *dest, const T *source, int nreduce, int PE_start, int logPE_stride, int PE_size, T *pWrk,              \
             long *pSync),                                                                                             \
            (void)pWrk; (void)pSync;                                                                                   \
            on_active_set(CALL, PE_start, logPE_stride, PE_size,                                                       \
                          COLLECTIVE(REDUCE, (size_t)nreduce, sizeof(T), .op = operator, .number = NUMBER(T))))

#define BITWISE_REDUCTIONS(name, T)                                                                                    \
    REDUCTION(name##_and, T, OP_AND) REDUCTION(name##_or, T, OP_OR) REDUCTION(name##_xor, T, OP_XOR)

#define ORDERED_REDUCTIONS(name, T) REDUCTION(name##_min, T, OP_MIN) REDUCTION(name##_max, T, OP_MAX)

#define ARITHMETIC_REDUCTIONS(name, T)                                                                                 \
    REDUCTION(name##_sum, T, OP_SUM)                                                                                   \
    REDUCTION(name##_prod, T, OP_PROD)                                                                                 \
    ON_TEAM(name##_sum_inscan, T, (size_t nelems), INSCAN, nelems, sizeof(T), .op = OP_SUM, .number = NUMBER(T))       \
    ON_TEAM(name##_sum_exscan, T, (size_t nelems), EXSCAN, nelems, sizeof(T), .op = OP_SUM, .number = NUMBER(T))

MOVES(, mem, void, 1)
RMA_TYPES(TYPED_MOVES)
SIZED_MOVES(32)
SIZED_MOVES(64)
INTEGERS(BITWISE_REDUCTIONS)
RMA_TYPES(ORDERED_REDUCTIONS)
RMA_TYPES(ARITHMETIC_REDUCTIONS)
COMPLEX_TYPES(ARITHMETIC_REDUCTIONS)
