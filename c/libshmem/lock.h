// Locks. One has size bytes.
#pragma once

#include "base.h"

void set_lock(struct call call, void *lock, size_t size);
bool try_lock(struct call call, void *lock, size_t size);
void clear_lock(struct call call, void *lock, size_t size);
