// Atomics. Their fast path is in atomic.h.
#include "atomic.h"
#include "call.h"
#include "remote.h"
#include "team.h"

NOINLINE uint64_t atomic_slowly(struct call call, const void *address, int pe, bool fetches,
                                enum atomic_op op, unsigned size, uint64_t value, uint64_t compare) {
    struct atomic a = {op, size, value, compare};
    struct target target = {0};
    if ((uintptr_t)address & (size - 1) || !reach_remote(address, size, pe, &target.offset))
        target = locate_word(call, address, size, pe);
    if (target.copy) {
        uint64_t old = apply_atomic(target.copy, a);
        if (op != ATOMIC_LOAD) notify(call, pe);
        return old;
    }
    if (!fetches) {
        update_remote(call, target.offset, a, pe);
        return 0;
    }
    enter(call, NULL, NULL);
    return go_fetch(pe, target.offset, a);
}

NOINLINE void fetch_nbi_slowly(struct call call, void *fetch, const void *address, int pe, enum atomic_op op,
                               unsigned size, uint64_t value, uint64_t compare) {
    struct target target = locate_word(call, address, size, pe);
    if (target.copy) {
        store_bits(fetch, atomic_slowly(call, address, pe, true, op, size, value, compare), size);
        return;
    }
    enter(call, NULL, NULL);
    go_fetch_nbi(pe, target.offset, (struct atomic){op, size, value, compare}, (uintptr_t)fetch);
}

#include "atomic_table.h"
