// The call that a thread is in, as reports show it.
#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "library.h"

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
