// The end of the job, and of the process.
#pragma once

#include "base.h"

void hook_exit(void);                                           // as the library is loaded
void watch_for_exit(struct call call, struct exit_words words); // at the first shmem_init
_Noreturn void exit_job(struct call call, int status);
void finish(struct call call); // leaves the job, however often it was joined
