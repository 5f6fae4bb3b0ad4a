// What a PE knows of its job. life.c fills it in.
#pragma once

#include "base.h"

// A range of symmetric addresses, and its offset in each segment.
struct range {
    uintptr_t start;
    size_t size, offset;
};

INLINE bool within(const struct range *range, const void *address, size_t size) {
    size_t at = (uintptr_t)address - range->start, limit = __atomic_load_n(&range->size, __ATOMIC_RELAXED);
    return at < limit && size <= limit - at;
}

enum { MAX_STATIC_RANGES = 8 };

extern struct job {
    int pes; // 0 unless the library is initialised, so that the check of a PE covers that too
    int me;
    struct peer *peers;
    struct range heap; // as far as it was ever allocated
    struct range statics[MAX_STATIC_RANGES];
    struct waits waits;
    bool distributed, oversubscribed;
    bool finalized, exiting, forked, dlopened, shares_statics;
    struct network network; // if distributed
} job;
