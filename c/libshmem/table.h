// What the *_table.h files are written in. A table lists a family of routines as
//
//     ROUTINE(result, name, (parameters), statements)
//
// It is read twice: by the library, which defines each routine, and by ../headers, which declares it.
#pragma once

// Each list applies X to the name and the type of its members.

#define ATOMIC_INTEGERS(X)                                                                                             \
    X(int, int) X(long, long) X(longlong, long long)                                                                   \
    X(uint, unsigned int) X(ulong, unsigned long) X(ulonglong, unsigned long long)                                     \
    X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t) X(size, size_t) X(ptrdiff, ptrdiff_t)

#define ATOMIC_TYPES(X) ATOMIC_INTEGERS(X) X(float, float) X(double, double)

#define WAIT_TYPES(X) X(short, short) X(ushort, unsigned short) ATOMIC_INTEGERS(X)

#define INTEGERS(X)                                                                                                    \
    X(char, char) X(schar, signed char) X(uchar, unsigned char) WAIT_TYPES(X)                                          \
    X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)

#define RMA_TYPES(X) INTEGERS(X) X(float, float) X(double, double) X(longdouble, long double)

#define COMPLEX_TYPES(X) X(complexf, float _Complex) X(complexd, double _Complex)

#define UNWRAP(...) __VA_ARGS__

// WITH_CTX lists a routine that has a parameter pe, and its twin that takes a context.
#define WITH_CTX(result, name, parameters, ...)                                                                        \
    ROUTINE(result, shmem_##name, parameters, __VA_ARGS__)                                                             \
    ROUTINE(result, shmem_ctx_##name, (shmem_ctx_t ctx, UNWRAP parameters), pe = world_pe(CALL, ctx, pe); __VA_ARGS__)
