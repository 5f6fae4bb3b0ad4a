// Waits on the caller's own memory.
#pragma once

#include "thread.h"

struct integer {
    unsigned char size;
    bool is_signed;
};

#define INTEGER(T) ((struct integer){sizeof(T), IS_SIGNED(T)})

// Values are extended to 64 bits by their own signedness.
uint64_t wait_until(struct call call, const void *ivar, struct integer type, int cmp, uint64_t value);

// await blocks until a condition on the caller's own memory holds. The describer is passed the condition.
void await(struct call call, struct condition *condition, describer *describe);

// pause_polling follows a test that failed, since the program may be calling it in a loop.
void pause_polling(struct call call);
