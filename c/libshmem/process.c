// Loading the library starts a Go runtime inside a process that does not expect one. This file keeps the two apart.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "library.h"

// Signal handlers
//
// A thread that is inside Go runs on a stack of a few kilobytes, where no C handler fits. So every handler is made to
// run on the thread's alternate stack, and a thread gets a large one before it first enters Go, which would otherwise
// give it one of 32 KiB. Go's own threads block all signals.

extern int __sigaction(int number, const struct sigaction *action, struct sigaction *old); // glibc's own

EXPORT int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict old) {
    if (!action) return __sigaction(number, NULL, old);
    struct sigaction on_stack = *action;
    on_stack.sa_flags |= SA_ONSTACK;
    return __sigaction(number, &on_stack, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) { return set_handler(number, handler, SA_RESTART); }

// This is what signal means in a program compiled as strict ISO C.
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

enum { SIGNAL_STACK = 8 << 20, GUARD = 64 << 10 };

static pthread_key_t signal_stack;

static void remove_signal_stack(void *memory) {
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(memory, SIGNAL_STACK);
}

void add_signal_stack(void) {
    stack_t old;
    if (sigaltstack(NULL, &old) != 0 || !(old.ss_flags & SS_DISABLE)) return; // the program has its own
    char *memory = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return; // Go's must do
    mprotect(memory, GUARD, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + GUARD, .ss_size = SIGNAL_STACK - GUARD}, NULL);
    pthread_setspecific(signal_stack, memory);
}

// The launcher passes these two on, and SIGUSR1 is also how a user asks it for a report.
static void ignore_unless_handled(int number) {
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL) signal(number, SIG_IGN);
}

// The launcher's variables
//
// The runtime unsets them, so that a program which the PE starts is no PE. An MPI in the same program needs them.

static char **first_environment;

static void save_environment(void) {
    size_t count = 0;
    while (environ[count]) count++;
    first_environment = calloc(count + 1, sizeof *environ);
    if (first_environment) memcpy(first_environment, environ, count * sizeof *environ);
}

static void restore_environment(void) {
    for (char **variable = first_environment; variable && *variable; variable++)
        if (strncmp(*variable, "PGAS_", strlen("PGAS_")) != 0) putenv(*variable);
    free(first_environment);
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

static void leave_job_in_child(void) {
    job.pes = 0;
    job.forked = true;
}

__attribute__((constructor(101))) static void before_go_starts(void) {
    if (dlsym(RTLD_DEFAULT, "MPI_Init")) save_environment();
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &program_mask); // Go's threads inherit this
}

__attribute__((constructor)) static void after_go_starts(void) {
    ignore_unless_handled(SIGUSR1);
    ignore_unless_handled(SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);

    // Under a launcher stdout is a pipe, and a crash would lose a whole buffer of it.
    setvbuf(stdout, NULL, _IOLBF, 0);

    pthread_key_create(&signal_stack, remove_signal_stack);
    privatise_statics_on_fork();
    pthread_atfork(NULL, NULL, leave_job_in_child);

    // Go starts on a thread of its own and edits the environment there, which must not overlap with main.
    enter((struct call){0}, NULL, NULL);
    go_await_runtime();
    restore_environment();
}
