// Fence and quiet. The routines that take a context are in rma.c.
#include "call.h"
#include "order.h"
#include "remote.h"

void fence(struct call call) {
    require_job(call);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (job.distributed) fence_remote(call);
}

void quiet(struct call call) {
    require_job(call);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (job.distributed && !is_abandoning()) {
        enter(call, NULL, NULL);
        go_quiet();
    }
}
