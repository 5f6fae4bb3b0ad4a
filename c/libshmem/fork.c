// A child of fork would share the statics with its parent. So the parent takes a private snapshot just before, and
// the child moves that over them.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fork.h"
#include "job.h"
#include "statics.h"
#include "thread.h"

static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER; // guards the next two
static char *snapshot;
static sigset_t mask_before_fork;

// Stdio will not do, since fork may be called from a signal handler.
static _Noreturn void give_up(const char *line) {
    ssize_t written = write(STDERR_FILENO, line, strlen(line));
    (void)written; // the status tells
    _exit(1);
}

// read_file skips the file's holes, which reading through the mapping would fill.
static bool read_file(int file, char *to) {
    for (off_t at = 0; at < (off_t)size_of_statics();) {
        at = lseek(file, at, SEEK_DATA);
        if (at < 0) return errno == ENXIO; // no more data
        off_t hole = lseek(file, at, SEEK_HOLE);
        if (hole < 0) return false;
        while (at < hole) {
            ssize_t got = pread(file, to + at, (size_t)(hole - at), at);
            if (got <= 0) return false;
            at += got;
        }
    }
    return true;
}

// A wrapper that has the library preloaded may well have closed the file.
static void read_statics(char *to) {
    if (read_file(statics_file(), to)) return;
    for (const struct range *range = job.statics; range < job.statics + MAX_STATIC_RANGES; range++) {
        copy_nonzero(to, range->start, range->size);
        to += range->size;
    }
}

static void take_snapshot(void) {
    sigset_t mask;
    block_signals(&mask); // a handler in the child must not run before the snapshot is in place
    pthread_mutex_lock(&forking);
    mask_before_fork = mask;
    if (!job.shares_statics) return;
    for (const struct range *range = job.statics; range < job.statics + MAX_STATIC_RANGES; range++)
        if (within(range, __builtin_frame_address(0), 1))
            give_up("pgas: fork: this thread's stack is a static array, which the child would share: allocate the stack\n");
    int saved_errno = errno;
    snapshot = mmap(NULL, size_of_statics(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (snapshot != MAP_FAILED) read_statics(snapshot);
    errno = saved_errno;
}

static void end_fork(void) {
    sigset_t mask = mask_before_fork;
    pthread_mutex_unlock(&forking);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void resume_parent(void) {
    if (job.shares_statics && snapshot != MAP_FAILED) munmap(snapshot, size_of_statics());
    end_fork();
}

static void adopt_snapshot(void) {
    char *part = snapshot;
    for (const struct range *range = job.statics; range < job.statics + MAX_STATIC_RANGES && range->size; range++) {
        if (snapshot == MAP_FAILED ||
            mremap(part, range->size, range->size, MREMAP_MAYMOVE | MREMAP_FIXED, range->start) == MAP_FAILED)
            give_up("pgas: fork: cannot give the child statics of its own: free some memory, or raise `ulimit -v`\n");
        part += range->size;
    }
    int file = statics_file();
    if (file >= 0) close(file); // or a child that outlived its parent would keep those pages
    job.shares_statics = false; // so that the child's own children are ordinary
}

static void start_child(void) {
    if (job.shares_statics) adopt_snapshot();
    job.pes = 0;
    job.forked = true;
    end_fork();
}

// The handlers that are registered first run closest to the fork, on both sides. These must be the first: an
// allocator's take its locks, which the snapshot has to show, and release them in the child, which the parent must
// not see. Such an allocator registers before any constructor of ours, hence load.c and its rules.

extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *library);
static __typeof__(__register_atfork) *volatile register_atfork = __register_atfork;

void register_fork_handlers(void) { register_atfork(take_snapshot, resume_parent, start_child, NULL); }

static pid_t (*glibc_fork)(void);

__attribute__((constructor)) static void find_glibc_fork(void) { glibc_fork = (pid_t(*)(void))dlsym(RTLD_NEXT, "_Fork"); }

// This is fork without handlers, for use in a signal handler. Ours are safe there.
EXPORT pid_t _Fork(void);
pid_t _Fork(void) {
    if (!glibc_fork) return fork();
    take_snapshot();
    pid_t child = glibc_fork();
    if (child == 0)
        start_child();
    else
        resume_parent();
    return child;
}
