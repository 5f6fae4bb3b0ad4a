// Atomics.
#pragma once

#include "memory.h"
#include "park.h"

#define APPLY_ATOMIC(W, word, a)                                                                                       \
    switch ((a).op) {                                                                                                  \
    case ATOMIC_LOAD: return __atomic_load_n((W *)(word), __ATOMIC_SEQ_CST);                                           \
    case ATOMIC_SWAP: return __atomic_exchange_n((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                         \
    case ATOMIC_ADD: return __atomic_fetch_add((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                           \
    case ATOMIC_AND: return __atomic_fetch_and((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                           \
    case ATOMIC_OR: return __atomic_fetch_or((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                             \
    case ATOMIC_XOR: return __atomic_fetch_xor((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                           \
    default: return __sync_val_compare_and_swap((W *)(word), (W)(a).compare, (W)(a).value);                            \
    }

INLINE uint64_t apply_atomic(void *word, struct atomic a) {
    if (a.size == 4) APPLY_ATOMIC(uint32_t, word, a)
    APPLY_ATOMIC(uint64_t, word, a)
}

uint64_t atomic_slowly(struct call call, const void *address, int pe, bool fetches, enum atomic_op op, unsigned size,
                       uint64_t value, uint64_t compare);

// atomic carries out an operation, and returns the bits of the old value if it fetches.
INLINE uint64_t atomic(struct call call, const void *address, struct atomic a, bool fetches, int pe) {
    void *word;
    if (!LIKELY((uintptr_t)address % a.size == 0 && reach(address, a.size, pe, &word)))
        return atomic_slowly(call, address, pe, fetches, a.op, a.size, a.value, a.compare);
    uint64_t old = apply_atomic(word, a);
    if (a.op != ATOMIC_LOAD) notify(call, pe);
    return old;
}

void fetch_nbi_slowly(struct call call, void *fetch, const void *address, int pe, enum atomic_op op, unsigned size,
                      uint64_t value, uint64_t compare);

INLINE void store_bits(void *dest, uint64_t bits, unsigned size) {
    if (size == 4)
        memcpy(dest, &(uint32_t){(uint32_t)bits}, 4);
    else
        memcpy(dest, &bits, 8);
}

// fetch_nbi is atomic, except that the old value may come as late as the next quiet.
INLINE void fetch_nbi(struct call call, void *fetch, const void *address, struct atomic a, int pe) {
    void *word;
    if (!LIKELY((uintptr_t)address % a.size == 0 && reach(address, a.size, pe, &word))) {
        fetch_nbi_slowly(call, fetch, address, pe, a.op, a.size, a.value, a.compare);
        return;
    }
    store_bits(fetch, apply_atomic(word, a), a.size);
    if (a.op != ATOMIC_LOAD) notify(call, pe);
}

#define PUN(T) union { T value; uint32_t narrow; uint64_t wide; }
#define TO_BITS(T, x) (sizeof(T) == 4 ? (PUN(T)){.value = (x)}.narrow : (PUN(T)){.value = (x)}.wide)
#define FROM_BITS(T, bits)                                                                                             \
    __builtin_choose_expr(sizeof(T) == 4, (PUN(T)){.narrow = (uint32_t)(bits)}.value, (PUN(T)){.wide = (bits)}.value)

#define UPDATE(T, op, dest, x, pe) atomic(CALL, dest, (struct atomic){op, sizeof(T), TO_BITS(T, x), 0}, false, pe)
#define FETCH(T, op, dest, x, compare, pe)                                                                             \
    FROM_BITS(T, atomic(CALL, dest, (struct atomic){op, sizeof(T), TO_BITS(T, x), TO_BITS(T, compare)}, true, pe))
#define FETCH_NBI(T, op, dest, x, compare, pe)                                                                         \
    fetch_nbi(CALL, fetch, dest, (struct atomic){op, sizeof(T), TO_BITS(T, x), TO_BITS(T, compare)}, pe)
