// What the test programs share. ../../test/c_test.go builds and runs them.
#pragma once

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((unused)) static int me, pes, next, previous;

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "PE %d: %s:%d: in %s: not so: %s\n", me, __FILE__, __LINE__, __func__, #condition);        \
            exit(3);                                                                                                   \
        }                                                                                                              \
    } while (0)

static inline void begin(void) {
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    next = (me + 1) % pes;
    previous = (me + pes - 1) % pes;
}

static inline int end(void) {
    shmem_finalize();
    if (me == 0) puts("ok");
    return 0;
}

// The standard's tables of types. They are not the library's lists, so that a type missing there fails here.
#define BITWISE_TYPES(X)                                                                                               \
    X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long)                                         \
    X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define AMO_TYPES(X)                                                                                                   \
    BITWISE_TYPES(X) X(int, int) X(long, long) X(longlong, long long) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define REAL_TYPES(X)                                                                                                  \
    AMO_TYPES(X) X(char, char) X(schar, signed char) X(uchar, unsigned char) X(short, short)                           \
    X(ushort, unsigned short) X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)                  \
    X(float, float) X(double, double) X(longdouble, long double)
