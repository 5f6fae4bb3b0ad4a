// Writes to a PE on another node, whose range has been checked.
#pragma once

#include "base.h"

void put_remote(struct call call, size_t offset, const void *source, size_t size, int pe, bool nbi);
void update_remote(struct call call, size_t offset, struct atomic a, int pe);
void fence_remote(struct call call);
