// The Fortran interface of OpenSHMEM 1.4, the last version to have one. Names end in an underscore, every argument is
// passed by reference, and INTEGER has its default size.
#include "atomic.h"
#include "call.h"
#include "collective.h"
#include "exit.h"
#include "life.h"
#include "lock.h"
#include "memory.h"
#include "order.h"
#include "rma.h"
#include "table.h"
#include "wait.h"

#define FORTRAN(result, name, parameters, ...) ROUTINE(result, name##_, parameters, __VA_ARGS__)

// The library

FORTRAN(void, shmem_init, (void), initialise(CALL))
FORTRAN(void, start_pes, (const int *npes), (void)npes; initialise_once(CALL))
FORTRAN(void, shmem_finalize, (void), finalize(CALL))
FORTRAN(void, shmem_global_exit, (const int *status), exit_job(CALL, *status))
FORTRAN(int, shmem_my_pe, (void), return my_pe(CALL))
FORTRAN(int, my_pe, (void), return my_pe(CALL))
FORTRAN(int, shmem_n_pes, (void), return n_pes(CALL))
FORTRAN(int, num_pes, (void), return n_pes(CALL))
FORTRAN(int, shmem_pe_accessible, (const int *pe), return pe_accessible(CALL, *pe))
FORTRAN(int, shmem_addr_accessible, (const void *addr, const int *pe), return addr_accessible(CALL, addr, *pe))
FORTRAN(void *, shmem_ptr, (const void *dest, const int *pe), return pointer_to(CALL, dest, *pe))
FORTRAN(void, shmem_pcontrol, (const int *level), (void)level)

DEFINE(void, shmem_info_get_version_, (int *major, int *minor)) {
    *major = SHMEM_MAJOR_VERSION;
    *minor = SHMEM_MINOR_VERSION;
}

// The compiler passes the length of a string after the other arguments.
DEFINE(void, shmem_info_get_name_, (char *name, size_t length)) {
    size_t used = sizeof SHMEM_VENDOR_STRING - 1;
    memset(name, ' ', length);
    memcpy(name, SHMEM_VENDOR_STRING, used < length ? used : length);
}

FORTRAN(void, shmem_clear_cache_inv, (void), )
FORTRAN(void, shmem_set_cache_inv, (void), )
FORTRAN(void, shmem_udcflush, (void), )
FORTRAN(void, shmem_clear_cache_line_inv, (void *dest), (void)dest)
FORTRAN(void, shmem_set_cache_line_inv, (void *dest), (void)dest)
FORTRAN(void, shmem_udcflush_line, (void *dest), (void)dest)

// The heap. Lengths count words of 32 bits, and a failure ends the job only if the caller asks for that.

enum heap_status {
    MOVED = 1,
    DONE = 0,
    BAD_LENGTH = -1,
    NO_MEMORY = -2,
    OUTSIDE_HEAP = -3,
    ALREADY_FREE = -4,
    INSIDE_BLOCK = -5,
};

static int conclude(struct call call, enum heap_status status, int must_succeed) {
    static const char *const reasons[] = {
        [-BAD_LENGTH] = "the length is not above 0",
        [-NO_MEMORY] = "the symmetric heap has no room",
        [-OUTSIDE_HEAP] = "the address is outside the symmetric heap",
        [-ALREADY_FREE] = "the block is already free",
        [-INSIDE_BLOCK] = "the address is not the start of a block",
    };
    if (status < 0 && must_succeed) fail(call, "error %d: %s", status, reasons[-status]);
    return status;
}

static enum heap_status examine(struct call call, const void *address) {
    require_job(call);
    if (!within(&job.heap, address, 0)) return OUTSIDE_HEAP;
    ptrdiff_t offset = (ptrdiff_t)((uintptr_t)address - job.heap.start);
    enter(call, NULL, NULL);
    ptrdiff_t block = go_block_around(offset);
    return block == offset ? DONE : block == NO_BLOCK ? ALREADY_FREE : INSIDE_BLOCK;
}

static enum heap_status resize(struct call call, void **address, void *old, int words) {
    if (words < 1) return BAD_LENGTH;
    void *block = reallocate(call, old, (size_t)words * sizeof(int32_t));
    if (!block) return NO_MEMORY;
    *address = block;
    return old && block != old ? MOVED : DONE;
}

DEFINE(void, shpalloc_, (void **addr, const int *length, int *errcode, const int *abort)) {
    *errcode = conclude(CALL, resize(CALL, addr, NULL, *length), *abort);
}

DEFINE(void, shpclmove_, (void **addr, const int *length, int *status, const int *abort)) {
    enum heap_status found = examine(CALL, *addr);
    *status = conclude(CALL, found == DONE ? resize(CALL, addr, *addr, *length) : found, *abort);
}

DEFINE(void, shpdeallc_, (void **addr, int *errcode, const int *abort)) {
    enum heap_status found = examine(CALL, *addr);
    if (found == DONE) release(CALL, *addr);
    *errcode = conclude(CALL, found, *abort);
}

// Puts and gets

#define TRANSFER(name, transfer, size)                                                                                 \
    FORTRAN(void, shmem_##name, (void *dest, const void *source, const int *nelems, const int *pe),                    \
            transfer(CALL, dest, source, bytes((size_t)*nelems, size), *pe))

#define CONTIGUOUS(put_name, get_name, size)                                                                           \
    TRANSFER(put_name, put, size) TRANSFER(put_name##_nbi, put_nbi, size)                                              \
    TRANSFER(get_name, get, size) TRANSFER(get_name##_nbi, get_nbi, size)

#define STRIDED(name, transfer, size)                                                                                  \
    FORTRAN(void, shmem_##name,                                                                                        \
            (void *dest, const void *source, const int *dst, const int *sst, const int *nelems, const int *pe),        \
            transfer(CALL, dest, source, (struct strides){*dst, *sst, 1, (size_t)*nelems, size}, *pe))

#define RMA(prefix, suffix, size)                                                                                      \
    CONTIGUOUS(prefix##put##suffix, prefix##get##suffix, size)                                                         \
    STRIDED(prefix##iput##suffix, put_strided, size) STRIDED(prefix##iget##suffix, get_strided, size)

CONTIGUOUS(putmem, getmem, 1)
CONTIGUOUS(character_put, character_get, 1)
RMA(integer_, , 4)
RMA(logical_, , 4)
RMA(real_, , 4)
RMA(double_, , 8)
RMA(complex_, , 8)
RMA(, 4, 4)
RMA(, 8, 8)
RMA(, 32, 4)
RMA(, 64, 8)
RMA(, 128, 16)

// Atomics and waits

#define SWAP(name, T)                                                                                                  \
    FORTRAN(T, name, (T *dest, const T *value, const int *pe), return FETCH(T, ATOMIC_SWAP, dest, *value, 0, *pe))

#define LOADS_AND_STORES(name, T)                                                                                      \
    FORTRAN(T, name##_fetch, (const T *source, const int *pe), return FETCH(T, ATOMIC_LOAD, source, 0, 0, *pe))        \
    FORTRAN(void, name##_set, (T *dest, const T *value, const int *pe), UPDATE(T, ATOMIC_SWAP, dest, *value, *pe))     \
    SWAP(name##_swap, T)

#define ARITHMETIC(name, T)                                                                                            \
    FORTRAN(T, name##_cswap, (T *dest, const T *cond, const T *value, const int *pe),                                  \
            return FETCH(T, ATOMIC_COMPARE_SWAP, dest, *value, *cond, *pe))                                            \
    FORTRAN(void, name##_add, (T *dest, const T *value, const int *pe), UPDATE(T, ATOMIC_ADD, dest, *value, *pe))      \
    FORTRAN(T, name##_fadd, (T *dest, const T *value, const int *pe),                                                  \
            return FETCH(T, ATOMIC_ADD, dest, *value, 0, *pe))                                                         \
    FORTRAN(void, name##_inc, (T *dest, const int *pe), UPDATE(T, ATOMIC_ADD, dest, 1, *pe))                           \
    FORTRAN(T, name##_finc, (T *dest, const int *pe), return FETCH(T, ATOMIC_ADD, dest, 1, 0, *pe))

#define WAITS(name, T)                                                                                                 \
    FORTRAN(void, name##_wait, (T *ivar, const T *value),                                                              \
            wait_until(CALL, ivar, INTEGER(T), SHMEM_CMP_NE, (uint64_t)*value))                                        \
    FORTRAN(void, name##_wait_until, (T *ivar, const int *cmp, const T *value),                                        \
            wait_until(CALL, ivar, INTEGER(T), *cmp, (uint64_t)*value))

SWAP(shmem_swap, int)
LOADS_AND_STORES(shmem_int4, int32_t)
LOADS_AND_STORES(shmem_int8, int64_t)
LOADS_AND_STORES(shmem_real4, float)
LOADS_AND_STORES(shmem_real8, double)
ARITHMETIC(shmem_int4, int32_t)
ARITHMETIC(shmem_int8, int64_t)
WAITS(shmem, int)
WAITS(shmem_int4, int32_t)
WAITS(shmem_int8, int64_t)

// Ordering and locks

FORTRAN(void, shmem_fence, (void), fence(CALL))
FORTRAN(void, shmem_quiet, (void), quiet(CALL))
FORTRAN(void, shmem_set_lock, (int *lock), set_lock(CALL, lock, sizeof *lock))
FORTRAN(int, shmem_test_lock, (int *lock), return !try_lock(CALL, lock, sizeof *lock))
FORTRAN(void, shmem_clear_lock, (int *lock), clear_lock(CALL, lock, sizeof *lock))

// Collectives. The work arrays that follow the active set are never touched, so they are left undeclared.

#define ACTIVE_SET_PARAMETERS const int *start, const int *log_stride, const int *members

#define ON_ACTIVE_SET(name, parameters, kind, size, ...)                                                               \
    FORTRAN(void, shmem_##name, (void *dest, const void *source, UNWRAP parameters, ACTIVE_SET_PARAMETERS),            \
            on_active_set(CALL, *start, *log_stride, *members, COLLECTIVE(kind, (size_t)*nelems, size, __VA_ARGS__)))

#define GATHERS(suffix, size)                                                                                          \
    ON_ACTIVE_SET(broadcast##suffix, (const int *nelems, const int *root), BROADCAST, size, .root = *root)             \
    ON_ACTIVE_SET(collect##suffix, (const int *nelems), COLLECT, size, .root = 0)                                      \
    ON_ACTIVE_SET(fcollect##suffix, (const int *nelems), FCOLLECT, size, .root = 0)

#define ALL_TO_ALLS(suffix, size)                                                                                      \
    ON_ACTIVE_SET(alltoall##suffix, (const int *nelems), ALLTOALL, size, .root = 0)                                    \
    ON_ACTIVE_SET(alltoalls##suffix, (const int *dst, const int *sst, const int *nelems), ALLTOALLS, size,             \
                  .dst = *dst, .sst = *sst)

#define REDUCTION(name, operator, kind, size)                                                                          \
    ON_ACTIVE_SET(name##_to_all, (const int *nelems), REDUCE, size, .op = operator, .number = kind)

#define COMPLEX_REDUCTIONS(name, kind, size)                                                                           \
    REDUCTION(name##_sum, OP_SUM, kind, size) REDUCTION(name##_prod, OP_PROD, kind, size)

#define REAL_REDUCTIONS(name, kind, size)                                                                              \
    COMPLEX_REDUCTIONS(name, kind, size)                                                                               \
    REDUCTION(name##_min, OP_MIN, kind, size) REDUCTION(name##_max, OP_MAX, kind, size)

#define INTEGER_REDUCTIONS(name, size)                                                                                 \
    REAL_REDUCTIONS(name, SIGNED, size)                                                                                \
    REDUCTION(name##_and, OP_AND, SIGNED, size)                                                                        \
    REDUCTION(name##_or, OP_OR, SIGNED, size) REDUCTION(name##_xor, OP_XOR, SIGNED, size)

FORTRAN(void, shmem_barrier_all, (void), barrier_all(CALL))
FORTRAN(void, shmem_barrier, (ACTIVE_SET_PARAMETERS),
        on_active_set(CALL, *start, *log_stride, *members, &(struct collective){.kind = BARRIER}))
GATHERS(4, 4)
GATHERS(8, 8)
GATHERS(32, 4)
GATHERS(64, 8)
ALL_TO_ALLS(32, 4)
ALL_TO_ALLS(64, 8)
INTEGER_REDUCTIONS(int4, 4)
INTEGER_REDUCTIONS(int8, 8)
REAL_REDUCTIONS(real4, FLOATING, 4)
REAL_REDUCTIONS(real8, FLOATING, 8)
REAL_REDUCTIONS(real16, QUADRUPLE, 16)
COMPLEX_REDUCTIONS(comp4, COMPLEX, 8)
COMPLEX_REDUCTIONS(comp8, COMPLEX, 16)
