// Atomics. Their fast path is in library.h.
#include "library.h"

NOINLINE uint64_t atomic_slowly(struct call call, const void *address, int pe, bool fetches,
                                enum atomic_op op, unsigned size, uint64_t value, uint64_t compare) {
    struct atomic a = {op, size, value, compare};
    struct target target = locate_word(call, address, size, pe);
    if (target.copy) {
        uint64_t old = apply_atomic(target.copy, a);
        if (op != ATOMIC_LOAD) notify(call, pe);
        return old;
    }
    enter(call, NULL, NULL);
    if (fetches) return go_fetch(pe, target.offset, a);
    go_update(pe, target.offset, a);
    return 0;
}

#include "atomic_table.h"
