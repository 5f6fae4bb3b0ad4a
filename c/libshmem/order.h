// The order and completion of writes.
#pragma once

#include "base.h"

void fence(struct call call);
void quiet(struct call call);
