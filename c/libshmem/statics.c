// Globals and statics are symmetric. While the process is being loaded, the executable's writable pages are copied
// to a file in memory, which is mapped over them. They keep their addresses, and never move again: shmem_init only
// has the node's PEs map each other's files (statics.go).
//
// Any later move could lose a write, by a thread that nothing can stop or by the kernel to a page that it has pinned.
// So an executable that loads the library by dlopen keeps its statics to itself.
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"
#include "raw.h"
#include "statics.h"

// share_statics, and all that it calls, runs under the rules of load.c.
extern unsigned long __getauxval(unsigned long type);
static __typeof__(__getauxval) *volatile auxiliary_value = __getauxval;

static struct executable {
    uintptr_t base;
    const ElfW(Phdr) *headers;
    size_t count;
} executable;

static size_t page, total_size;
static int range_count;
static size_t initialised[MAX_STATIC_RANGES]; // how much of each range the executable's file fills

static long file = -1;
static struct stat identity; // of the file
static const char *remedy;   // if the statics could not be shared

static uintptr_t round_down(uintptr_t address) { return address & ~(page - 1); }
static uintptr_t round_up(uintptr_t address) { return round_down(address + page - 1); }

static void find_executable(void) {
    executable.headers = (const ElfW(Phdr) *)auxiliary_value(AT_PHDR);
    executable.count = auxiliary_value(AT_PHNUM);
    for (const ElfW(Phdr) *h = executable.headers; h < executable.headers + executable.count; h++)
        if (h->p_type == PT_PHDR) executable.base = (uintptr_t)executable.headers - h->p_vaddr;
}

// The loader makes the start of the data read-only once it has relocated it.
static uintptr_t skip_relro(uintptr_t start) {
    for (const ElfW(Phdr) *h = executable.headers; h < executable.headers + executable.count; h++) {
        uintptr_t from = executable.base + h->p_vaddr, to = from + h->p_memsz;
        if (h->p_type == PT_GNU_RELRO && from <= start && start < to) return to;
    }
    return start;
}

static void find_ranges(void) {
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
}

size_t size_of_statics(void) { return total_size; }

bool is_constant(const void *address, size_t size) {
    for (const ElfW(Phdr) *h = executable.headers; h < executable.headers + executable.count; h++) {
        bool read_only = h->p_type == PT_GNU_RELRO || (h->p_type == PT_LOAD && !(h->p_flags & PF_W));
        if (read_only && within(&(struct range){executable.base + h->p_vaddr, h->p_memsz, 0}, address, size))
            return true;
    }
    return false;
}

// This also avoids memcpy, in which AddressSanitizer would object to the red zones.
void copy_nonzero(void *to, uintptr_t from, size_t size) {
    const uint64_t *words = (const uint64_t *)from;
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i]) ((uint64_t *)to)[i] = words[i];
}

// copy_used skips the pages of .bss that the kernel says were never touched, which is all of them unless another
// library's resolver wrote there. Reading them would take a second for each GiB.
static void copy_used(char *to, const struct range *range, size_t from_file, long pagemap) {
    enum { BATCH = 512 };
    const uint64_t present_or_swapped = 3ULL << 62;
    for (size_t done = 0; done < range->size; done += BATCH * page) {
        static uint64_t entries[BATCH];
        size_t position = (range->start + done) / page * sizeof *entries;
        long got = raw_call(SYS_pread64, pagemap, (long)entries, sizeof entries, (long)position);
        for (size_t i = 0, at = done; i < BATCH && at < range->size; i++, at += page) {
            bool known = got >= (long)((i + 1) * sizeof *entries);
            if (at < from_file || !known || entries[i] & present_or_swapped) copy_nonzero(to + at, range->start + at, page);
        }
    }
}

// create_file avoids the low descriptors, which a shell uses without asking, and which may be a closed stdin's.
static long create_file(void) {
    const long high = 700;
    long low = raw_call(SYS_memfd_create, (long)"goshmem statics", MFD_CLOEXEC);
    long moved = raw_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, high);
    if (moved < 0) moved = raw_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    raw_call(SYS_close, low);
    raw_call(SYS_fchmod, moved, 0600);
    raw_call(SYS_fstat, moved, (long)&identity);
    return moved;
}

static long map_file(uintptr_t address, size_t size, size_t offset) {
    long flags = address ? MAP_SHARED | MAP_FIXED : MAP_SHARED;
    return raw_call(SYS_mmap, (long)address, (long)size, PROT_READ | PROT_WRITE, flags, file, (long)offset);
}

// move_to_file returns a remedy if it has left the statics private. shmem_init reports that, since a process may
// never call it.
static const char *move_to_file(void) {
    struct rlimit file_size = {RLIM_INFINITY, RLIM_INFINITY}; // to exceed it is a fatal signal
    raw_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, (long)&file_size);
    if (file_size.rlim_cur < total_size) return "raise `ulimit -f`";
    file = create_file();
    if (raw_call(SYS_ftruncate, file, (long)total_size) != 0) return "raise `ulimit -n`, or allow memfd_create";
    long copy = map_file(0, total_size, 0);
    if (copy < 0) return "raise `ulimit -v`";

    long pagemap = raw_call(SYS_openat, AT_FDCWD, (long)"/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < range_count; i++)
        copy_used((char *)copy + job.statics[i].offset, &job.statics[i], initialised[i], pagemap);
    raw_call(SYS_close, pagemap);
    raw_call(SYS_munmap, copy, (long)total_size);

    for (const struct range *range = job.statics; range < job.statics + range_count; range++) {
        if (map_file(range->start, range->size, range->offset) >= 0) continue;
        static const char text[] = "pgas: cannot map the program's statics: memory is short\n"; // and they may be gone
        raw_call(SYS_write, STDERR_FILENO, (long)text, sizeof text - 1);
        raw_call(SYS_exit_group, 1);
    }
    return NULL;
}

void share_statics(void) {
    page = auxiliary_value(AT_PAGESZ);
    find_executable();
    find_ranges();
    if (total_size == 0) return;
    remedy = move_to_file();
    job.shares_statics = !remedy;
}

int statics_file(void) {
    struct stat now = {0};
    bool same = raw_call(SYS_fstat, file, (long)&now) == 0 && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino;
    return same ? (int)file : -1;
}

// find_other_mapping returns an address among the statics at which the file is no longer mapped, or 0. Without /proc
// it finds none.
static uintptr_t find_other_mapping(void) {
    const struct range *last = &job.statics[range_count - 1];
    uintptr_t found = 0, from = 0, to;
    unsigned long long inode;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) return 0;
    while (from < last->start + last->size && fscanf(maps, "%lx-%lx %*s %*s %*s %llu%*[^\n]", &from, &to, &inode) == 3)
        for (const struct range *range = job.statics; range <= last; range++)
            if (inode != identity.st_ino && from < range->start + range->size && range->start < to)
                found = from > range->start ? from : range->start;
    fclose(maps);
    return found;
}

void check_statics(struct call call) {
    if (total_size == 0) return;
    if (remedy) fail(call, "cannot share %zu bytes of statics: %s", total_size, remedy);
    if (statics_file() < 0) { // it may have closed Go's too, and fail would then end in a Go trace
        fflush(stdout);
        fprintf(stderr, "pgas: %s: the program has closed descriptor %ld, by which other PEs reach its statics: "
                        "leave the library's descriptors open\n", call.routine, file);
        _exit(1);
    }
    uintptr_t other = find_other_mapping();
    if (other)
        fail(call, "the program has mapped other memory over its statics at %p, where no other PE could reach it: "
                   "map that elsewhere", (void *)other);
}
