// Starting and ending, and what a PE can ask about the job.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "library.h"

struct job job;

static pthread_mutex_t life = PTHREAD_MUTEX_INITIALIZER;
static int inits; // not yet undone by shmem_finalize
static struct layout layout;

struct ending {
    struct call call;
    bool whole_job;
    int status;
};

static void *run_ending(void *pointer) {
    const struct ending *ending = pointer;
    enter(ending->call, NULL, NULL);
    if (ending->whole_job)
        go_exit(ending->status);
    else
        go_finish();
    return NULL;
}

// Programs end from signal handlers, on a time-out for instance. The signal may have interrupted Go, which a thread
// cannot enter twice, so then a new thread makes the call.
static void end(struct ending ending) {
    stack_t stack;
    pthread_t thread;
    bool in_handler = sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_ONSTACK;
    if (in_handler && pthread_create(&thread, NULL, run_ending, &ending) == 0)
        pthread_join(thread, NULL);
    else
        run_ending(&ending);
}

static void finish(struct call call) {
    fflush(stdout);
    end((struct ending){.call = call});
    job.pes = 0;
    job.finalized = true;
    inits = 0;
    remove_teams();
}

// Programs of the start_pes era never finalize. Any status but 0 is a failure, which must not wait for the other PEs.
static void finalize_on_exit(int status, void *unused) {
    (void)unused;
    if (job.pes && status == 0) finish((struct call){"exit", NULL});
    job.exiting = true;
}

static void describe_start(char *text, size_t size, const void *statics_size) {
    snprintf(text, size, "(a program with %zu bytes of statics)", *(const size_t *)statics_size);
}

static void start(struct call call) {
    bool first = !job.finalized;
    if (first) refuse_shared_pmi();
    size_t statics_size = find_statics();
    enter(call, describe_start, &statics_size);
    go_start(&layout, statics_size);
    if (first) on_exit(finalize_on_exit, NULL);

    job.me = layout.me;
    job.peers = layout.peers;
    job.heap = (struct range){.start = (uintptr_t)layout.peers[layout.me].segment};
    job.spin_polls = layout.spin_polls;
    job.distributed = layout.distributed;
    job.oversubscribed = layout.oversubscribed;
    job.pes = layout.pes;
    add_predefined_teams();
}

void initialise(struct call call) {
    if (job.forked) fail_uninitialised(call);
    pthread_mutex_lock(&life);
    if (inits == 0) start(call);
    inits++;
    pthread_mutex_unlock(&life);
}

void initialise_once(struct call call) {
    if (!job.pes) initialise(call);
}

void finalize(struct call call) {
    if (is_past_cleanup()) return;
    pthread_mutex_lock(&life);
    require_job(call);
    inits--;
    if (inits == 0)
        finish(call);
    else
        barrier_all(call);
    pthread_mutex_unlock(&life);
}

// With a null unit it flushes all of Fortran's files. It is there only in Fortran programs.
extern void _gfortran_flush_i4(int *unit) __attribute__((weak, visibility("default")));

void exit_job(struct call call, int status) {
    require_job(call);
    if (_gfortran_flush_i4) _gfortran_flush_i4(NULL);
    fcloseall(); // flushes as exit does
    end((struct ending){call, true, status & 0xff});
    __builtin_unreachable();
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

bool pe_accessible(struct call call, int pe) {
    require_job(call);
    return pe >= 0 && pe < job.pes;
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
