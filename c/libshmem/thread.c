// What a thread of the program needs before it runs Go code.
//
// A signal handler runs on whatever stack its thread is using, or on the thread's alternate stack. Go would make
// both a few kilobytes long. So both are given the usual size of a C stack, and any handler fits, whoever installed
// it. Go's own threads block the program's signals.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "thread.h"

THREAD_LOCAL struct thread this_thread;

enum { GUARD = 64 << 10 };

static pthread_key_t signal_stack;

static void remove_signal_stack(void *memory) {
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(memory, HANDLER_STACK);
    this_thread.place = NEVER_IN_GO; // a later destructor may still call the library
}

static void create_key(void) { pthread_key_create(&signal_stack, remove_signal_stack); }

static void add_signal_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stack_t old;
    if (sigaltstack(NULL, &old) != 0 || !(old.ss_flags & SS_DISABLE)) return; // the program has its own
    char *memory = mmap(NULL, HANDLER_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return; // Go's must do
    mprotect(memory, GUARD, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + GUARD, .ss_size = HANDLER_STACK - GUARD}, NULL);
    pthread_once(&once, create_key);
    pthread_setspecific(signal_stack, memory);
}

#ifndef __x86_64__
// Here the kernel leaves no red zone, and Go keeps live words just below its stack pointer. So no handler may run on
// Go's stack, however large. These functions replace glibc's if the executable is linked with the library.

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
#endif

void block_signals(sigset_t *old) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, old);
}

void prepare_thread(void) {
    sigset_t mask;
    block_signals(&mask);
    add_signal_stack();
    go_grow_stack();
    pthread_sigmask(SIG_SETMASK, &mask, NULL); // which also undoes Go's changes to it
}
