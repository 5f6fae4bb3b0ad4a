// The state of one of the program's threads.
#pragma once

#include <signal.h>

#include "base.h"

// A describer writes the arguments of a call for a report, given what was passed to enter.
typedef void describer(char *text, size_t size, const void *request);

extern THREAD_LOCAL struct thread {
    struct call call;
    describer *describe;
    const void *request;
    enum { NEVER_IN_GO, OUTSIDE_GO, IN_GO } place; // IN_GO covers the part of a wait or a sync step that C does
    bool abandoning;
    int exit_status; // once it is in exit
} this_thread;

void prepare_thread(void);
void block_signals(sigset_t *old);
