// The call that a thread is in: its way into Go, and how reports show it.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "call.h"

// When a handler calls exit, glibc goes on with the next.
void skip_exit_handler(void) { exit(this_thread.exit_status); }

void prepare_to_enter(struct call call) {
    if (this_thread.place == IN_GO && is_abandoning()) skip_exit_handler();
    if (this_thread.place == IN_GO)
        fail(call, "called from a signal handler that interrupted %s: a handler may call only exit and shmem_global_exit",
             this_thread.call.routine);
    prepare_thread();
}

void run_outside_go(void *(*function)(void *), void *argument) {
    pthread_t thread;
    if (this_thread.place == IN_GO && pthread_create(&thread, NULL, function, argument) == 0) {
        pthread_join(thread, NULL);
        return;
    }
    if (this_thread.place == IN_GO) this_thread.place = OUTSIDE_GO; // the only chance that is left
    function(argument);
}

struct call current_call(void) { return this_thread.call; }

void describe_current_call(char *text, size_t size) {
    text[0] = '\0';
    if (this_thread.describe) this_thread.describe(text, size, this_thread.request);
}

struct object object_at(uintptr_t address) {
    Dl_info info;
    struct link_map *map;
    if (!dladdr1((void *)address, &info, (void **)&map, RTLD_DL_LINKMAP)) return (struct object){0};
    return (struct object){map->l_name, map->l_addr};
}

struct failure {
    struct call call;
    char reason[512];
};

static void *report(void *pointer) {
    struct failure *failure = pointer;
    enter(failure->call, NULL, NULL);
    go_fail(failure->reason);
    return NULL;
}

void fail(struct call call, const char *format, ...) {
    struct failure failure = {.call = call};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure.reason, sizeof failure.reason, format, arguments);
    va_end(arguments);

    fflush(stdout);
    if (job.forked) { // Go's threads stayed in the parent
        fprintf(stderr, "pgas: %s: %s\n", call.routine, failure.reason);
        _exit(1);
    }
    run_outside_go(report, &failure);
    __builtin_unreachable();
}

void fail_uninitialised(struct call call) {
    if (job.forked) fail(call, "called in a child of fork, which is no PE");
    fail(call, job.finalized ? "called after shmem_finalize" : "called before shmem_init");
}
