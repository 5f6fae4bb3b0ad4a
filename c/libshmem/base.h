// The attributes and macros in which the library is written.
#pragma once

#include <string.h>

#include "api.h"
#include "bridge.h"

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline)) // for what hundreds of routines call
#define COLD __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// DEFINE starts the definition of a routine. It is defined under its profiling name, of which the plain name is a weak
// alias, so that a tool can define that itself.
#define DEFINE(result, name, parameters)                                                                               \
    EXPORT result p##name parameters;                                                                                  \
    EXPORT result name parameters __attribute__((weak, alias("p" #name)));                                             \
    result p##name parameters

#define ROUTINE(result, name, parameters, ...) DEFINE(result, name, parameters) { __VA_ARGS__; }

#define IS_SIGNED(T) ((T)-1 < (T)1)

// CALL is the call of the routine that it stands in. It costs nothing until it is passed to a slow path.
#define CALL ((struct call){&__func__[1], __builtin_return_address(0)})

// bytes saturates, so that a count that overflows fails the check of its range.
INLINE size_t bytes(size_t nelems, size_t size) {
    size_t product;
    return __builtin_mul_overflow(nelems, size, &product) ? SIZE_MAX : product;
}

// copy moves a word as one, so that a waiter never sees half of it.
INLINE void copy(void *dest, const void *source, size_t size) {
    switch (size) {
    case 8: memmove(dest, source, 8); break;
    case 4: memmove(dest, source, 4); break;
    case 2: memmove(dest, source, 2); break;
    default: memmove(dest, source, size);
    }
}
