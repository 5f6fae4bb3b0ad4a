// Globals and statics are symmetric. At the first shmem_init the executable's writable pages are copied into the PE's
// segment, and that part of the shared file is mapped over them. They keep their addresses, and peers can reach them.
//
// An executable that loads the library by dlopen keeps its statics to itself. They are usually an interpreter's, and
// the library has come too late to keep a child of fork from them.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"
#include "hold.h"
#include "statics.h"

static struct executable {
    uintptr_t base;
    const ElfW(Phdr) *headers;
    size_t count;
} executable;

static size_t page, total_size;
static int range_count;
static size_t initialised[MAX_STATIC_RANGES]; // how much of each range the executable's file fills

// Where the statics lie in the shared file, once they do.
static int file = -1;
static off_t file_offset;

static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER; // held while they move, and across a fork

static uintptr_t round_down(uintptr_t address) { return address & ~(page - 1); }
static uintptr_t round_up(uintptr_t address) { return round_down(address + page - 1); }

static int take_first(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    executable = (struct executable){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    return 1;
}

// The loader makes the start of the data read-only once it has relocated it.
static uintptr_t skip_relro(uintptr_t start) {
    for (const ElfW(Phdr) *h = executable.headers; h < executable.headers + executable.count; h++) {
        uintptr_t from = executable.base + h->p_vaddr, to = from + h->p_memsz;
        if (h->p_type == PT_GNU_RELRO && from <= start && start < to) return to;
    }
    return start;
}

size_t find_statics(void) {
    if (page) return total_size;
    page = getauxval(AT_PAGESZ);
    if (!job.dlopened) dl_iterate_phdr(take_first, NULL);
    for (const ElfW(Phdr) *h = executable.headers; h < executable.headers + executable.count; h++) {
        if (h->p_type != PT_LOAD || !(h->p_flags & PF_W) || range_count == MAX_STATIC_RANGES) continue;
        uintptr_t first = executable.base + h->p_vaddr, writable = skip_relro(first);
        if (writable >= first + h->p_memsz) continue;
        uintptr_t start = round_down(writable), filled = round_up(first + h->p_filesz);
        size_t size = round_up(first + h->p_memsz) - start;
        initialised[range_count] = filled > start ? filled - start : 0;
        job.statics[range_count++] = (struct range){start, size, total_size};
        total_size += size;
    }
    return total_size;
}

bool is_constant(const void *address, size_t size) {
    for (const ElfW(Phdr) *h = executable.headers; h < executable.headers + executable.count; h++) {
        bool read_only = h->p_type == PT_GNU_RELRO || (h->p_type == PT_LOAD && !(h->p_flags & PF_W));
        if (read_only && within(&(struct range){executable.base + h->p_vaddr, h->p_memsz, 0}, address, size))
            return true;
    }
    return false;
}

// copy_page leaves a page of zeros a hole. It avoids memcpy, in which AddressSanitizer would object to the red zones.
static void copy_page(uint64_t *to, const uint64_t *from) {
    for (size_t i = 0; i < page / sizeof *from; i++)
        if (from[i]) to[i] = from[i];
}

// copy_used skips the pages of .bss that the kernel says were never touched. Reading them would take a second for
// each GiB.
static void copy_used(char *to, const struct range *range, size_t from_file, int pagemap) {
    enum { BATCH = 512 };
    const uint64_t present_or_swapped = 3ULL << 62;
    for (size_t done = 0; done < range->size; done += BATCH * page) {
        uint64_t entries[BATCH];
        long got = syscall(SYS_pread64, pagemap, entries, sizeof entries, (range->start + done) / page * sizeof *entries);
        for (size_t i = 0, at = done; i < BATCH && at < range->size; i++, at += page) {
            bool known = got >= (long)((i + 1) * sizeof *entries);
            if (at < from_file || !known || entries[i] & present_or_swapped)
                copy_page((uint64_t *)(to + at), (const uint64_t *)(range->start + at));
        }
    }
}

// move_statics returns an error number, or 0.
static int move_statics(const struct layout *layout, int pagemap) {
    char *copy = layout->peers[layout->me].segment + layout->statics_offset;
    for (struct range *range = job.statics; range < job.statics + range_count; range++) {
        copy_used(copy + range->offset, range, initialised[range - job.statics], pagemap);
        if (syscall(SYS_mmap, range->start, range->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, layout->file,
                    layout->file_offset + range->offset) == -1)
            return errno;
        range->offset += layout->statics_offset;
    }
    return 0;
}

void share_statics(struct layout *layout) {
    if (file >= 0 || range_count == 0) return;
    for (const struct range *range = job.statics; range < job.statics + range_count; range++)
        if (within(range, __builtin_frame_address(0), 1))
            fail(current_call(), "this thread's stack is a static array, which has to move: call it from another thread");
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);

    // A write between the copy and the mapping would be lost, be it a signal handler's or another thread's.
    sigset_t mask;
    block_signals(&mask);
    pthread_mutex_lock(&moving);
    hold_threads();
    int error = move_statics(layout, pagemap);
    release_threads();
    file = layout->file;
    file_offset = (off_t)layout->file_offset;
    pthread_mutex_unlock(&moving);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);

    if (pagemap >= 0) close(pagemap);
    if (error) fail(current_call(), "cannot share %zu bytes of statics: %s", total_size, strerror(error));
}

// A child of fork would share the statics with its parent. So the parent takes a private snapshot just before, and
// the child moves that over them.

static char *snapshot;
static sigset_t mask_before_fork;

// read_statics skips the file's holes, which reading through the mapping would fill.
static bool read_statics(char *to) {
    off_t end = file_offset + (off_t)total_size;
    for (off_t at = file_offset; at < end;) {
        at = lseek(file, at, SEEK_DATA);
        if (at < 0) return errno == ENXIO; // no more data
        off_t hole = lseek(file, at, SEEK_HOLE);
        if (hole < 0) return false;
        for (off_t stop = hole < end ? hole : end; at < stop;) {
            ssize_t got = pread(file, to + (at - file_offset), (size_t)(stop - at), at);
            if (got <= 0) return false;
            at += got;
        }
    }
    return true;
}

static void take_snapshot(void) {
    sigset_t mask;
    block_signals(&mask); // a handler in the child must not run before the snapshot is in place
    pthread_mutex_lock(&moving);
    mask_before_fork = mask;
    if (file < 0) return;
    int saved_errno = errno;
    snapshot = mmap(NULL, total_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (snapshot != MAP_FAILED && !read_statics(snapshot)) {
        munmap(snapshot, total_size);
        snapshot = MAP_FAILED;
    }
    errno = saved_errno;
}

static void end_fork(void) {
    sigset_t mask = mask_before_fork;
    pthread_mutex_unlock(&moving);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void resume_parent(void) {
    if (file >= 0 && snapshot != MAP_FAILED) munmap(snapshot, total_size);
    end_fork();
}

static void adopt_snapshot(void) {
    char *part = snapshot;
    for (const struct range *range = job.statics; range < job.statics + range_count; range++) {
        if (snapshot == MAP_FAILED ||
            mremap(part, range->size, range->size, MREMAP_MAYMOVE | MREMAP_FIXED, range->start) == MAP_FAILED) {
            dprintf(STDERR_FILENO, "pgas: fork: cannot give the child its own %zu bytes of statics: memory is short, "
                                   "or the program has closed the library's file descriptors\n", total_size);
            _exit(1);
        }
        part += range->size;
    }
    file = -1; // so that the child's own children are ordinary
}

static void start_child(void) {
    if (file >= 0) adopt_snapshot();
    job.pes = 0;
    job.forked = true;
    end_fork();
}

// The handlers that are registered first run closest to the fork, on both sides. These must be the first: an
// allocator's take its locks, which the snapshot has to show, and release them in the child, which the parent must
// not see. Such an allocator registers before any constructor of ours, but not before the loader has relocated the
// library. So the resolver of an indirect function does it, through a pointer that is relocated by then.

extern int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *library);
static __typeof__(__register_atfork) *volatile register_atfork = __register_atfork;

static void do_nothing(void) {}

__attribute__((used)) static void (*register_fork_handlers(void))(void) {
    register_atfork(take_snapshot, resume_parent, start_child, NULL);
    return do_nothing;
}

void on_relocation(void) __attribute__((ifunc("register_fork_handlers"), visibility("hidden")));

static pid_t (*glibc_fork)(void);

__attribute__((constructor)) static void find_glibc_fork(void) {
    on_relocation(); // its one use, and so its one relocation
    glibc_fork = (pid_t(*)(void))dlsym(RTLD_NEXT, "_Fork");
}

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
