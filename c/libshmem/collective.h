// Collectives.
#pragma once

#include "base.h"

#define COLLECTIVE(which, count, element_size, ...)                                                                    \
    &(struct collective){.kind = which, .dest = (uintptr_t)dest, .source = (uintptr_t)source, .nelems = count,         \
                         .size = element_size, __VA_ARGS__}

void barrier_all(struct call call);
void on_active_set(struct call call, int start, int log_stride, int members, struct collective *collective);
void forget_active_sets(void);
