// Puts, gets and puts with a signal. See table.h.
#include "table.h"

#define CONTIGUOUS(put_name, get_name, T, size)                                                                        \
    WITH_CTX(void, put_name, (T *dest, const T *source, size_t nelems, int pe),                                        \
             put(CALL, dest, source, bytes(nelems, size), pe))                                                         \
    WITH_CTX(void, get_name, (T *dest, const T *source, size_t nelems, int pe),                                        \
             get(CALL, dest, source, bytes(nelems, size), pe))                                                         \
    WITH_CTX(void, put_name##_nbi, (T *dest, const T *source, size_t nelems, int pe),                                  \
             put_nbi(CALL, dest, source, bytes(nelems, size), pe))                                                     \
    WITH_CTX(void, get_name##_nbi, (T *dest, const T *source, size_t nelems, int pe),                                  \
             get_nbi(CALL, dest, source, bytes(nelems, size), pe))                                                     \
    PUT_SIGNAL(put_name##_signal, T, size)                                                                             \
    PUT_SIGNAL(put_name##_signal_nbi, T, size)

#define PUT_SIGNAL(name, T, size)                                                                                      \
    WITH_CTX(void, name,                                                                                               \
             (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op, int pe),       \
             put_signal(CALL, dest, source, bytes(nelems, size), sig_addr, signal, sig_op, pe))

#define STRIDED(name, blocked_name, transfer, T, size)                                                                 \
    WITH_CTX(void, name, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe),              \
             transfer(CALL, dest, source, (struct strides){dst, sst, 1, nelems, size}, pe))                            \
    WITH_CTX(void, blocked_name,                                                                                       \
             (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe),           \
             transfer(CALL, dest, source, (struct strides){dst, sst, bsize, nblocks, size}, pe))

#define TYPED_RMA(name, T)                                                                                             \
    WITH_CTX(void, name##_p, (T *dest, T value, int pe), PUT_VALUE(T, dest, value, pe))                                \
    WITH_CTX(T, name##_g, (const T *source, int pe), RETURN_VALUE(T, source, pe))                                      \
    CONTIGUOUS(name##_put, name##_get, T, sizeof(T))                                                                   \
    STRIDED(name##_iput, name##_ibput, put_strided, T, sizeof(T))                                                      \
    STRIDED(name##_iget, name##_ibget, get_strided, T, sizeof(T))

#define SIZED_RMA(bits)                                                                                                \
    CONTIGUOUS(put##bits, get##bits, void, (bits) / 8)                                                                 \
    STRIDED(iput##bits, ibput##bits, put_strided, void, (bits) / 8)                                                    \
    STRIDED(iget##bits, ibget##bits, get_strided, void, (bits) / 8)

CONTIGUOUS(putmem, getmem, void, 1)
SIZED_RMA(8)
SIZED_RMA(16)
SIZED_RMA(32)
SIZED_RMA(64)
SIZED_RMA(128)
RMA_TYPES(TYPED_RMA)
