// Symmetric addresses, and the heap. The data path is inline: a check of the PE and of the range, then a load or a
// store. Whatever that cannot do goes to a function that is not inlined, which calls Go or reports the misuse.
#pragma once

#include "job.h"

// reach finds a PE's copy of a range. It gives up on anything unusual, which locate then looks into.
INLINE bool reach(const void *address, size_t size, int pe, void **copy) {
    if (!LIKELY((unsigned)pe < (unsigned)job.pes)) return false;
    char *segment = job.peers[pe].segment;
    if (!LIKELY(segment)) return false;
    if (LIKELY(within(&job.heap, address, size))) {
        *copy = segment + ((uintptr_t)address - job.heap.start);
        return true;
    }
    if (LIKELY(within(&job.statics[0], address, size))) {
        *copy = segment + job.statics[0].offset + ((uintptr_t)address - job.statics[0].start);
        return true;
    }
    return false;
}

// reach_remote is to another node what reach is to this one. It finds the range's offset.
INLINE bool reach_remote(const void *address, size_t size, int pe, size_t *offset) {
    if ((unsigned)pe >= (unsigned)job.pes || job.peers[pe].segment) return false;
    const struct range *range = within(&job.heap, address, size) ? &job.heap : &job.statics[0];
    *offset = range->offset + ((uintptr_t)address - range->start);
    return within(range, address, size);
}

struct target {
    char *copy; // NULL on another node
    size_t offset;
};

bool pe_accessible(struct call call, int pe);
void check_pe(struct call call, int pe);
struct target locate(struct call call, const void *address, size_t size, int pe);
struct target locate_word(struct call call, const void *address, size_t size, int pe); // also checks the alignment
bool addr_accessible(struct call call, const void *address, int pe);
void *pointer_to(struct call call, const void *address, int pe);
void *allocate(struct call call, size_t size, size_t alignment, bool zeroed);
void *reallocate(struct call call, void *block, size_t size);
void release(struct call call, void *block);
