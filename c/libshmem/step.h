// Collectives of one sync step, in C.
#pragma once

#include "base.h"

// Each of these follows enter, and returns false if Go must make the call. That may be so at any point of the step.

bool try_barrier(const struct steps *steps, uint32_t tag);
bool try_reduction(const struct steps *steps, uint32_t tag, const struct collective *c); // which is_short_reduction

enum { MAX_SHORT_ELEMENTS = 32 }; // beyond this, Go's vector instructions make up for the call

INLINE bool is_short_reduction(const struct collective *c) {
    return c->kind == REDUCE && c->number <= FLOATING && c->nelems > 0 && c->nelems <= MAX_SHORT_ELEMENTS;
}
