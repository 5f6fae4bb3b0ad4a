// Puts and gets.
#pragma once

#include "base.h"

struct strides {
    ptrdiff_t dest, source; // these three count elements
    size_t block;
    size_t blocks, size;
};

void put(struct call call, void *dest, const void *source, size_t size, int pe);
void get(struct call call, void *dest, const void *source, size_t size, int pe);
void put_nbi(struct call call, void *dest, const void *source, size_t size, int pe);
void get_nbi(struct call call, void *dest, const void *source, size_t size, int pe);
void put_strided(struct call call, void *dest, const void *source, struct strides strides, int pe);
void get_strided(struct call call, void *dest, const void *source, struct strides strides, int pe);
