// Symmetric addresses, and the heap.
#include <stdio.h>

#include "call.h"
#include "memory.h"
#include "statics.h"
#include "valgrind.h"

static const struct range *range_of(const void *address) {
    if (within(&job.heap, address, 0)) return &job.heap;
    for (const struct range *range = job.statics; range < job.statics + MAX_STATIC_RANGES; range++)
        if (within(range, address, 0)) return range;
    return NULL;
}

bool pe_accessible(struct call call, int pe) {
    require_job(call);
    return pe >= 0 && pe < job.pes;
}

void check_pe(struct call call, int pe) {
    if (!pe_accessible(call, pe)) fail(call, "no PE %d in a job of %d", pe, job.pes);
}

struct target locate(struct call call, const void *address, size_t size, int pe) {
    check_pe(call, pe);
    const struct range *range = range_of(address);
    if (!range && job.dlopened)
        fail(call, "address %p is not symmetric: pass memory from shmem_malloc. An executable's globals and statics are "
                   "symmetric only if it is linked with the library, which was loaded by dlopen", address);
    if (!range)
        fail(call, "address %p is not symmetric: pass memory from shmem_malloc, or a global or static variable "
                   "of the executable that is not const", address);
    if (!within(range, address, size))
        fail(call, "%zu bytes at %p run past the end of the %s, which comes after %zu", size, address,
             range == &job.heap ? "symmetric heap" : "statics", (size_t)(range->start + range->size - (uintptr_t)address));
    size_t offset = range->offset + ((uintptr_t)address - range->start);
    char *segment = job.peers[pe].segment;
    return (struct target){segment ? segment + offset : NULL, offset};
}

struct target locate_word(struct call call, const void *address, size_t size, int pe) {
    struct target target = locate(call, address, size, pe);
    if ((uintptr_t)address % size) fail(call, "address %p is not aligned to %zu bytes", address, size);
    return target;
}

// A buffer need not be symmetric, but peers work in place on one that is. Go knows it by its address in the segment.
uintptr_t collective_buffer(uintptr_t address, size_t size) {
    const void *buffer = (const void *)address;
    if (size == 0) return 0;
    if (range_of(buffer)) return (uintptr_t)locate(current_call(), buffer, size, job.me).copy;
    if (size > PTRDIFF_MAX) fail(current_call(), "the count of elements is negative or too large");
    return address;
}

bool addr_accessible(struct call call, const void *address, int pe) {
    return pe_accessible(call, pe) && (range_of(address) || is_constant(address, 0));
}

void *pointer_to(struct call call, const void *address, int pe) {
    if (!pe_accessible(call, pe) || !range_of(address)) return NULL;
    return pe == job.me ? (void *)address : locate(call, address, 0, pe).copy;
}

struct request {
    const void *block;
    size_t size, alignment;
};

static ptrdiff_t offset_of(const void *block) { return (ptrdiff_t)((uintptr_t)block - job.heap.start); }

static void describe_request(char *text, size_t size, const void *pointer) {
    const struct request *request = pointer;
    if (request->block && request->size)
        snprintf(text, size, "(block at offset %td, %zu bytes)", offset_of(request->block), request->size);
    else if (request->block)
        snprintf(text, size, "(block at offset %td)", offset_of(request->block));
    else if (request->alignment > 1)
        snprintf(text, size, "(alignment %zu, %zu bytes)", request->alignment, request->size);
    else
        snprintf(text, size, "(%zu bytes)", request->size);
}

// admit extends the range of heap addresses to a new block. It rounds up to a page, since programs in use overrun their
// last block by a little, and other implementations let them.
static void *admit(ptrdiff_t block, size_t size) {
    const size_t page = 4096;
    if (block == NO_BLOCK) return NULL;
    size_t end = ((size_t)block + size + page - 1) / page * page;
    if (end > job.heap.size) __atomic_store_n(&job.heap.size, end, __ATOMIC_RELAXED);
    void *start = (void *)(job.heap.start + (size_t)block);
    show_to_valgrind(start, size);
    return start;
}

void *allocate(struct call call, size_t size, size_t alignment, bool zeroed) {
    require_job(call);
    if (size == 0 || is_abandoning()) return NULL;
    if (alignment == 0 || alignment & (alignment - 1)) fail(call, "alignment %zu is not a power of two", alignment);
    struct request request = {NULL, size, alignment};
    enter(call, describe_request, &request);
    return admit(go_allocate(size, alignment, zeroed), size);
}

static void check_block(struct call call, const void *block) {
    require_job(call);
    if (!within(&job.heap, block, 0)) fail(call, "address %p did not come from shmem_malloc", block);
}

void release(struct call call, void *block) {
    if (!block || is_past_cleanup()) return;
    check_block(call, block);
    struct request request = {block, 0, 0};
    enter(call, describe_request, &request);
    go_free(offset_of(block));
}

void *reallocate(struct call call, void *block, size_t size) {
    if (!block) return allocate(call, size, 1, false);
    if (size == 0) {
        release(call, block);
        return NULL;
    }
    if (is_abandoning()) return NULL;
    check_block(call, block);
    struct request request = {block, size, 0};
    enter(call, describe_request, &request);
    return admit(go_reallocate(offset_of(block), size), size);
}

DEFINE(void *, shmem_malloc, (size_t size)) { return allocate(CALL, size, 1, false); }
DEFINE(void *, shmem_calloc, (size_t count, size_t size)) { return allocate(CALL, bytes(count, size), 1, true); }
DEFINE(void *, shmem_align, (size_t alignment, size_t size)) { return allocate(CALL, size, alignment, false); }
DEFINE(void *, shmem_realloc, (void *ptr, size_t size)) { return reallocate(CALL, ptr, size); }
DEFINE(void, shmem_free, (void *ptr)) { release(CALL, ptr); }

DEFINE(void *, shmem_malloc_with_hints, (size_t size, long hints)) {
    (void)hints; // all memory suits every use
    return allocate(CALL, size, 1, false);
}

DEFINE(void *, shmalloc, (size_t size)) { return allocate(CALL, size, 1, false); }
DEFINE(void *, shmemalign, (size_t alignment, size_t size)) { return allocate(CALL, size, alignment, false); }
DEFINE(void *, shrealloc, (void *ptr, size_t size)) { return reallocate(CALL, ptr, size); }
DEFINE(void, shfree, (void *ptr)) { release(CALL, ptr); }

DEFINE(int, shmem_addr_accessible, (const void *addr, int pe)) { return addr_accessible(CALL, addr, pe); }
DEFINE(void *, shmem_ptr, (const void *dest, int pe)) { return pointer_to(CALL, dest, pe); }

// Caches are coherent, so these have nothing to do.
DEFINE(void, shmem_clear_cache_inv, (void)) {}
DEFINE(void, shmem_set_cache_inv, (void)) {}
DEFINE(void, shmem_udcflush, (void)) {}
DEFINE(void, shmem_clear_cache_line_inv, (void *dest)) { (void)dest; }
DEFINE(void, shmem_set_cache_line_inv, (void *dest)) { (void)dest; }
DEFINE(void, shmem_udcflush_line, (void *dest)) { (void)dest; }
