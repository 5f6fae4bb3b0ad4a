// Starting and ending, and what a PE can ask about the job.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "call.h"
#include "collective.h"
#include "exit.h"
#include "life.h"
#include "memory.h"
#include "process.h"
#include "statics.h"
#include "team.h"

static pthread_mutex_t life = PTHREAD_MUTEX_INITIALIZER;
static int inits; // not yet undone by shmem_finalize, while job.pes is not 0
static struct layout layout;

static void describe_start(char *text, size_t size, const void *statics_size) {
    snprintf(text, size, "(a program with %zu bytes of statics)", *(const size_t *)statics_size);
}

// LeakSanitizer takes all that is allocated between these two calls to be in use, as libfabric's registrations of
// the heap are. leaks.c covers what the library allocates later.
extern void __lsan_disable(void) __attribute__((weak, visibility("default")));
extern void __lsan_enable(void) __attribute__((weak, visibility("default")));

static void start(struct call call) {
    bool first = !job.finalized;
    if (first) refuse_shared_pmi();
    if (first) check_statics(call);
    size_t statics_size = size_of_statics();
    enter(call, describe_start, &statics_size);
    go_read_environment(environ);
    if (first) claim_place();

    // Only a job so large that its sockets would crowd out the program's files keeps a higher limit.
    rlim_t files = allow_files(RLIM_INFINITY);
    if (__lsan_disable) __lsan_disable();
    go_start(&layout, statics_file(), statics_size);
    if (__lsan_enable) __lsan_enable();
    allow_files(first && (rlim_t)layout.sockets > files / 4 ? files + (rlim_t)layout.sockets : files);
    if (first) watch_for_exit(call, layout.exit_words);

    job.me = layout.me;
    job.peers = layout.peers;
    job.heap = (struct range){.start = (uintptr_t)layout.peers[layout.me].segment};
    for (int i = 0; first && i < MAX_STATIC_RANGES; i++) job.statics[i].offset += layout.statics_offset;
    job.waits = layout.waits;
    job.distributed = layout.distributed;
    job.oversubscribed = layout.oversubscribed;
    if (first && job.distributed) go_describe_network(&job.network);
    job.pes = layout.pes;
    add_predefined_teams();
}

void initialise(struct call call) {
    if (job.forked) fail_uninitialised(call);
    pthread_mutex_lock(&life);
    inits = job.pes ? inits + 1 : 1;
    if (inits == 1) start(call);
    pthread_mutex_unlock(&life);
}

void initialise_once(struct call call) {
    if (!job.pes) initialise(call);
}

void finalize(struct call call) {
    if (is_past_cleanup()) return;
    pthread_mutex_lock(&life);
    if (!job.finalized) require_job(call);
    if (job.pes && inits > 1) {
        inits--;
        barrier_all(call);
    } else if (job.pes) {
        finish(call);
    }
    pthread_mutex_unlock(&life);
}

// These two still answer after shmem_finalize, where programs print their last lines.

int my_pe(struct call call) {
    if (!layout.pes) fail_uninitialised(call);
    return layout.me;
}

int n_pes(struct call call) {
    if (!layout.pes) fail_uninitialised(call);
    return layout.pes;
}

DEFINE(void, shmem_init, (void)) { initialise(CALL); }
DEFINE(void, start_pes, (int npes)) {
    (void)npes; // the launcher decides
    initialise_once(CALL);
}

DEFINE(int, shmem_init_thread, (int requested, int *provided)) {
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
        fail(CALL, "%d is no thread level: pass one of the SHMEM_THREAD_ constants", requested);
    initialise(CALL);
    if (provided) *provided = SHMEM_THREAD_MULTIPLE;
    return 0;
}

DEFINE(void, shmem_query_thread, (int *provided)) { *provided = SHMEM_THREAD_MULTIPLE; }
DEFINE(void, shmem_query_initialized, (int *initialized)) { *initialized = job.pes != 0; }
DEFINE(void, shmem_finalize, (void)) { finalize(CALL); }

EXPORT _Noreturn void pshmem_global_exit(int status);
DEFINE(void, shmem_global_exit, (int status)) { exit_job(CALL, status); }

DEFINE(int, shmem_my_pe, (void)) { return my_pe(CALL); }
DEFINE(int, _my_pe, (void)) { return my_pe(CALL); }
DEFINE(int, shmem_n_pes, (void)) { return n_pes(CALL); }
DEFINE(int, _num_pes, (void)) { return n_pes(CALL); }
DEFINE(int, shmem_pe_accessible, (int pe)) { return pe_accessible(CALL, pe); }

DEFINE(void, shmem_info_get_version, (int *major, int *minor)) {
    *major = SHMEM_MAJOR_VERSION;
    *minor = SHMEM_MINOR_VERSION;
}

DEFINE(void, shmem_info_get_name, (char *name)) { memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING); }

// This is for a profiling tool to define.
DEFINE(void, shmem_pcontrol, (int level, ...)) { (void)level; }
