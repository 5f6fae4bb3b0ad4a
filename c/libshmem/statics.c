// Globals and statics are symmetric. At the first shmem_init the executable's writable pages are copied into the PE's
// segment, and that part of the shared file is mapped over them. They keep their addresses, and peers can reach them.
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "library.h"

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
    dl_iterate_phdr(take_first, NULL);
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
        ssize_t got = pread(pagemap, entries, sizeof entries, (off_t)((range->start + done) / page * sizeof *entries));
        for (size_t i = 0, at = done; i < BATCH && at < range->size; i++, at += page) {
            bool known = got >= (ssize_t)((i + 1) * sizeof *entries);
            if (at < from_file || !known || entries[i] & present_or_swapped)
                copy_page((uint64_t *)(to + at), (const uint64_t *)(range->start + at));
        }
    }
}

void share_statics(struct layout *layout) {
    if (file >= 0) return;
    char *copy = layout->peers[layout->me].segment + layout->statics_offset;
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);

    // A handler's write between the copy and the mapping would be lost.
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    for (int i = 0; i < range_count; i++) {
        struct range *range = &job.statics[i];
        copy_used(copy + range->offset, range, initialised[i], pagemap);
        if (mmap((void *)range->start, range->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, layout->file,
                 (off_t)(layout->file_offset + range->offset)) == MAP_FAILED)
            fail(current_call(), "cannot share %zu bytes of statics: %s", range->size, strerror(errno));
        range->offset += layout->statics_offset;
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);

    if (pagemap >= 0) close(pagemap);
    file = layout->file;
    file_offset = (off_t)layout->file_offset;
}

// A child of fork would share the statics with its parent. So the parent takes a private snapshot just before, and
// the child moves that over them.

static THREAD_LOCAL char *snapshot;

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
    if (file < 0) return;
    int saved_errno = errno;
    snapshot = mmap(NULL, total_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (snapshot != MAP_FAILED && !read_statics(snapshot)) {
        munmap(snapshot, total_size);
        snapshot = MAP_FAILED;
    }
    errno = saved_errno;
}

static void drop_snapshot(void) {
    if (file >= 0 && snapshot != MAP_FAILED) munmap(snapshot, total_size);
}

static void adopt_snapshot(void) {
    if (file < 0) return;
    char *part = snapshot;
    for (const struct range *range = job.statics; range < job.statics + range_count; range++) {
        if (snapshot == MAP_FAILED ||
            mremap(part, range->size, range->size, MREMAP_MAYMOVE | MREMAP_FIXED, range->start) == MAP_FAILED) {
            dprintf(STDERR_FILENO, "pgas: fork: no memory for the child's own %zu bytes of statics\n", total_size);
            _exit(1);
        }
        part += range->size;
    }
    file = -1; // so that the child's own children are ordinary
}

void privatise_statics_on_fork(void) { pthread_atfork(take_snapshot, drop_snapshot, adopt_snapshot); }
