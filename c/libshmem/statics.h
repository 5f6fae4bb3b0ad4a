// The executable's globals and statics.
#pragma once

#include "base.h"

size_t find_statics(void); // fills job.statics, and returns their size
bool is_constant(const void *address, size_t size);
