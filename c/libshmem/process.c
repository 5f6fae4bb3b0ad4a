// Loading the library starts a Go runtime inside a process that does not expect one. This file undoes what Go would
// do to the process's signals, limits and environment.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "call.h"
#include "exit.h"
#include "process.h"
#include "valgrind.h"

// Signals
//
// Go unblocks SIGCHLD, SIGPROF and SIGRTMIN on every thread that it starts, so they would never wait for a program
// that blocks them. It also changes the flags of handlers. There is no setting for either, but it leaves a signal
// alone whose flags in its table are 0. The linker hides that table, so it is found by one of its texts.
// That rests on a detail of the runtime: ../testdata/process.c fails if a release of Go changes it.

struct go_signal { // runtime.sigTabT
    int32_t flags;
    const char *name;
    size_t name_length;
};

static struct go_signal *find_go_signals(void) {
    static const char name[] = "SIGCHLD: child status has changed";
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    char *base = (char *)&__ehdr_start;
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)(base + __ehdr_start.e_phoff);
    for (const ElfW(Phdr) *h = headers; h < headers + __ehdr_start.e_phnum; h++) {
        if (h->p_type != PT_LOAD || !(h->p_flags & PF_W)) continue;
        char *data = base + h->p_vaddr;
        for (size_t at = 0; at + sizeof(struct go_signal) <= h->p_filesz; at += sizeof(void *)) {
            struct go_signal *entry = (struct go_signal *)(data + at);
            if (entry->name_length == strlen(name) && entry->name > base && entry->name < data &&
                memcmp(entry->name, name, strlen(name)) == 0)
                return entry - SIGCHLD;
        }
    }
    return NULL;
}

static bool go_needs(int number) {
    if (number == SIGPROF) return getenv("PGAS_PPROF");
    bool is_glibcs = number > SIGSYS && number < SIGRTMIN;
    return is_glibcs || number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGPIPE || number == SIGURG;
}

static void keep_signals_from_go(void) {
    struct go_signal *table = find_go_signals();
    for (int number = 1; table && number < NSIG; number++)
        if (!go_needs(number)) table[number].flags = 0;
}

// The launcher passes these two on, and SIGUSR1 is also how a user asks it for a report.
static void ignore_unless_handled(int number) {
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL) signal(number, SIG_IGN);
}

// Open files
//
// Go raises the soft limit, below which a program may rely on every descriptor to fit an fd_set.

rlim_t allow_files(rlim_t count) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){count < limit.rlim_max ? count : limit.rlim_max, limit.rlim_max});
    return limit.rlim_cur;
}

// The place in the job
//
// shmem_init claims it. Until then it passes through exec, but not to a child, unless the library was preloaded:
// the process may then be a shell or another wrapper, whose child is the program.

static bool is_preloaded(void) {
    const char *preloads = getenv("LD_PRELOAD");
    Dl_info library;
    return preloads && dladdr(&job, &library) && strstr(preloads, basename(library.dli_fname));
}

// An MPI in the same program needs the launcher's variables.
void claim_place(void) {
    go_claim_place(dlsym(RTLD_DEFAULT, "MPI_Init") != NULL);
    dlerror(); // or the program would take the failure for its own
}

// A process has one PMI connection, and whichever library finalizes it first cuts off the other.
void refuse_shared_pmi(void) {
    int (*mpi_initialized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "MPI_Initialized");
    int initialised = 0;
    if (mpi_initialized) mpi_initialized(&initialised);
    if (!initialised || !getenv("PMI_FD") || getenv("OMPI_COMM_WORLD_SIZE")) return;
    fputs("pgas: shmem_init: MPI is using the launcher's PMI connection, which cannot be shared: "
          "build the program with Open MPI, and start it with its mpirun\n", stderr);
    exit(1);
}

// Loading
//
// Go's constructor runs between these two, since it has no priority and is linked first.

static sigset_t program_mask;
static struct rlimit program_files;

__attribute__((constructor(101))) static void before_go_starts(void) {
    getrlimit(RLIMIT_NOFILE, &program_files);
    keep_signals_from_go();
    quieten_valgrind();
    block_signals(&program_mask); // Go's threads inherit this
}

__attribute__((constructor)) static void after_go_starts(void) {
    ignore_unless_handled(SIGUSR1);
    ignore_unless_handled(SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);

    // Under a launcher stdout is a pipe, and a crash would lose a whole buffer of it.
    setvbuf(stdout, NULL, _IOLBF, 0);

    // Go starts on a thread of its own and changes the limit on files there, which must not overlap with main.
    // The first entry waits for that.
    enter((struct call){0}, NULL, NULL);
    if (!is_preloaded()) go_reserve_place();
    allow_files(program_files.rlim_cur);
    hook_exit();
}
