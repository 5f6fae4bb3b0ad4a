// The executable's globals and statics.
#pragma once

#include "base.h"

void share_statics(void); // fills job.statics; only for load.c
size_t size_of_statics(void);
bool is_constant(const void *address, size_t size);

// The descriptor of the file that holds the ranges one after another, or -1 if the program has closed it.
int statics_file(void);

// Ends the job unless peers that map the file would see the statics.
void check_statics(struct call call);

// Copies a range to memory that is all zero, and leaves that untouched where it can.
void copy_nonzero(void *to, uintptr_t from, size_t size);
