// Puts and gets, and their order.
#include "atomic.h"
#include "call.h"
#include "order.h"
#include "remote.h"
#include "rma.h"
#include "statics.h"
#include "team.h"

static NOINLINE void put_slowly(struct call call, void *dest, const void *source, size_t size, int pe, bool nbi) {
    struct target target = {0};
    if (size == 0) {
        check_pe(call, pe);
        return;
    }
    if (!reach_remote(dest, size, pe, &target.offset)) target = locate(call, dest, size, pe);
    if (target.copy) {
        copy(target.copy, source, size);
        notify(call, pe);
        return;
    }
    put_remote(call, target.offset, source, size, pe, nbi);
}

// locate_source also serves the executable's constants, of which the caller's copy is as good as any.
static struct target locate_source(struct call call, const void *source, size_t size, int pe) {
    if (!within(&job.heap, source, 0) && !within(&job.statics[0], source, 0) && is_constant(source, size))
        return (struct target){.copy = (char *)source};
    return locate(call, source, size, pe);
}

static NOINLINE void get_slowly(struct call call, void *dest, const void *source, size_t size, int pe, bool nbi) {
    check_pe(call, pe);
    if (size == 0) return;
    struct target target = locate_source(call, source, size, pe);
    if (target.copy) {
        copy(dest, target.copy, size);
        return;
    }
    enter(call, NULL, NULL);
    go_get(pe, target.offset, (uintptr_t)dest, size, nbi);
}

INLINE void put_inline(struct call call, void *dest, const void *source, size_t size, int pe, bool nbi) {
    void *remote;
    if (LIKELY(size && reach(dest, size, pe, &remote))) {
        copy(remote, source, size);
        notify(call, pe);
    } else {
        put_slowly(call, dest, source, size, pe, nbi);
    }
}

INLINE void get_inline(struct call call, void *dest, const void *source, size_t size, int pe, bool nbi) {
    void *remote;
    if (LIKELY(size && reach(source, size, pe, &remote)))
        copy(dest, remote, size);
    else
        get_slowly(call, dest, source, size, pe, nbi);
}

NOINLINE void put(struct call call, void *dest, const void *source, size_t size, int pe) {
    put_inline(call, dest, source, size, pe, false);
}

NOINLINE void put_nbi(struct call call, void *dest, const void *source, size_t size, int pe) {
    put_inline(call, dest, source, size, pe, true);
}

NOINLINE void get(struct call call, void *dest, const void *source, size_t size, int pe) {
    get_inline(call, dest, source, size, pe, false);
}

NOINLINE void get_nbi(struct call call, void *dest, const void *source, size_t size, int pe) {
    get_inline(call, dest, source, size, pe, true);
}

// The bodies of shmem_p and shmem_g. Only the slow branch takes the value's address, so it stays in a register.

#define PUT_VALUE(T, dest, value, pe)                                                                                  \
    void *remote;                                                                                                      \
    if (LIKELY(reach(dest, sizeof(T), pe, &remote))) {                                                                 \
        *(volatile T *)remote = value;                                                                                 \
        notify(CALL, pe);                                                                                              \
        return;                                                                                                        \
    }                                                                                                                  \
    put(CALL, dest, &(T){value}, sizeof(T), pe)

#define RETURN_VALUE(T, source, pe)                                                                                    \
    void *remote;                                                                                                      \
    if (LIKELY(reach(source, sizeof(T), pe, &remote))) return *(volatile T *)remote;                                   \
    T value = 0;                                                                                                       \
    get(CALL, &value, source, sizeof(T), pe);                                                                          \
    return value

static NOINLINE void put_signal(struct call call, void *dest, const void *source, size_t size, uint64_t *address,
                                uint64_t value, int op, int pe) {
    if (op != SHMEM_SIGNAL_SET && op != SHMEM_SIGNAL_ADD)
        fail(call, "sig_op is %d, and must be SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", op);
    struct atomic update = {op == SHMEM_SIGNAL_SET ? ATOMIC_SWAP : ATOMIC_ADD, sizeof value, value, 0};
    struct target signal = locate_word(call, address, sizeof value, pe);
    struct target data = size ? locate(call, dest, size, pe) : signal;
    if (!signal.copy) {
        enter(call, NULL, NULL);
        go_put_signal(pe, data.offset, (uintptr_t)source, size, signal.offset, update);
        return;
    }
    if (size) copy(data.copy, source, size);
    apply_atomic(signal.copy, update); // sequentially consistent, so no store of the copy passes it
    notify(call, pe);
}

// span checks a strided transfer, and returns the bytes from the start of its first block to the end of its last.
static size_t span(struct call call, const struct strides *s, ptrdiff_t stride, int pe) {
    check_pe(call, pe);
    if (s->blocks == 0 || s->block == 0) return 0;
    if (s->blocks > 1 && (s->dest < 1 || s->source < 1 || (size_t)s->dest < s->block || (size_t)s->source < s->block))
        fail(call, "the strides are %td and %td, and must be at least %zu", s->dest, s->source, s->block);
    size_t elements;
    if (__builtin_add_overflow(bytes(s->blocks - 1, (size_t)stride), s->block, &elements)) return SIZE_MAX;
    return bytes(elements, s->size);
}

static void copy_strided(char *dest, const char *source, const struct strides *s) {
    size_t block = s->block * s->size, dest_step = (size_t)s->dest * s->size, source_step = (size_t)s->source * s->size;
    for (size_t i = 0; i < s->blocks; i++) copy(dest + i * dest_step, source + i * source_step, block);
}

NOINLINE void put_strided(struct call call, void *dest, const void *source, struct strides s, int pe) {
    size_t size = span(call, &s, s.dest, pe);
    if (size == 0) return;
    struct target target = locate(call, dest, size, pe);
    if (target.copy) {
        copy_strided(target.copy, source, &s);
        notify(call, pe);
        return;
    }
    for (size_t i = 0; i < s.blocks; i++)
        put_remote(call, target.offset + i * (size_t)s.dest * s.size, (const char *)source + i * (size_t)s.source * s.size,
                   s.block * s.size, pe, false);
}

NOINLINE void get_strided(struct call call, void *dest, const void *source, struct strides s, int pe) {
    size_t size = span(call, &s, s.source, pe);
    if (size == 0) return;
    struct target target = locate_source(call, source, size, pe);
    if (target.copy) {
        copy_strided(dest, target.copy, &s);
        return;
    }
    enter(call, NULL, NULL);
    for (size_t i = 0; i < s.blocks; i++) // all in one round trip
        go_get(pe, target.offset + i * (size_t)s.source * s.size, (uintptr_t)dest + i * (size_t)s.dest * s.size,
               s.block * s.size, true);
    go_quiet_on(pe);
}

#include "rma_table.h"

static void quiet_on(struct call call, shmem_ctx_t ctx, const int *pes, size_t count) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (size_t i = 0; i < count; i++) {
        int pe = world_pe(call, ctx, pes[i]);
        check_pe(call, pe);
        if (!job.peers[pe].segment && !is_abandoning()) {
            enter(call, NULL, NULL);
            go_quiet_on(pe);
        }
    }
}

// All contexts share one stream of operations, so ordering one orders them all.

DEFINE(void, shmem_fence, (void)) { fence(CALL); }
DEFINE(void, shmem_quiet, (void)) { quiet(CALL); }
DEFINE(void, shmem_pe_quiet, (const int *target_pes, size_t npes)) {
    quiet_on(CALL, SHMEM_CTX_DEFAULT, target_pes, npes);
}

DEFINE(void, shmem_ctx_fence, (shmem_ctx_t ctx)) {
    if (ctx != SHMEM_CTX_INVALID) fence(CALL);
}

DEFINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx)) {
    if (ctx != SHMEM_CTX_INVALID) quiet(CALL);
}

DEFINE(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int *target_pes, size_t npes)) {
    if (ctx != SHMEM_CTX_INVALID) quiet_on(CALL, ctx, target_pes, npes);
}
