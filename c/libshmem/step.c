// A sync step on one node, on the words that package groupsync uses. That has the algorithms and the arguments for them.
//
// C records a step in the group only once it has passed, and has found nothing unusual. Until then Go can take over by
// making the same call from its start: it stores the payload and the flags that are there already, and group.counted
// keeps it from adding to a counter twice. So Go alone parks, and reports mismatches and stalls.
#include <math.h>

#include "park.h"
#include "step.h"

struct word_wait {
    struct condition condition;
    const uint64_t *word;
    uint64_t mask, want;
};

static bool masked_bits_match(struct condition *condition) {
    const struct word_wait *w = (const struct word_wait *)condition;
    return ((__atomic_load_n(w->word, __ATOMIC_ACQUIRE) ^ w->want) & w->mask) == 0;
}

// await_word waits for the masked bits of a word, and returns true if the others, which hold the tag, match too.
INLINE bool await_word(const uint64_t *word, uint64_t mask, uint64_t want, int awaited) {
    for (int64_t polls = step_plan.polls; polls >= 0; polls--) {
        if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == want) return true;
        relax();
    }
    struct word_wait w = {{masked_bits_match}, word, mask, want};
    return follow_plan(&step_plan, &w.condition, awaited) && __atomic_load_n(word, __ATOMIC_ACQUIRE) == want;
}

// The load is sequentially consistent, as is the write before it: see park.Eventcount. A PE that finds sleepers is
// the one that the job waits for, and so can least afford to enter Go.
INLINE bool notify_members(struct eventcount *event) {
    return LIKELY(!__atomic_load_n(&event->has_waiters, __ATOMIC_SEQ_CST)) || wake_sleepers(&event->has_waiters, &event->futex);
}

INLINE unsigned next_parity(const struct group *g) { return (g->step + 1) % 2; }

// These two take a step, and set *passed to what the word that they watch then holds.

INLINE bool count(struct group *g, uint32_t tag, uint64_t *passed) {
    const uint64_t count_mask = (1 << COUNT_BITS) - 1, share = (uint64_t)tag << COUNT_BITS | 1;
    struct flags *root = g->members.at[0];
    uint64_t *counter = &root->counters[next_parity(g)];
    *passed = g->expected[next_parity(g)] + share * (uint64_t)g->members.length;
    g->counted = true;
    uint64_t sum = __atomic_add_fetch(counter, share, __ATOMIC_SEQ_CST);
    int missing = (int)((*passed - sum) & count_mask);
    if (missing == 0) return sum == *passed && notify_members(&root->event);
    return await_word(counter, count_mask, *passed, missing);
}

INLINE bool set_flag(const struct group *g, uint64_t *flag, uint64_t signal) {
    __atomic_exchange_n(flag, signal, __ATOMIC_SEQ_CST);
    return notify_members(&g->own->event);
}

INLINE bool disseminate(const struct group *g, uint32_t tag, uint64_t *passed) {
    unsigned parity = next_parity(g);
    *passed = (uint64_t)tag << 32 | (uint32_t)(g->signals[parity] + 1);
    if (!set_flag(g, &g->own->first[parity].flag, *passed)) return false;
    for (int64_t i = 0; i < g->partners[parity].length; i++) {
        const struct partner *p = &g->partners[parity].at[i];
        if (p->set_first && !set_flag(g, p->set_first, *passed)) return false;
        if (!await_word(p->flag, UINT32_MAX, *passed, 1)) return false;
    }
    return true;
}

INLINE void record_step(struct group *g, bool counts, uint64_t passed) {
    (counts ? g->expected : g->signals)[next_parity(g)] = passed;
    g->counted = false;
    g->step++;
    note_progress();
}

// A team that is active already is being misused, by two threads.
INLINE bool begin(const struct steps *steps) {
    if (__atomic_load_n(steps->activity, __ATOMIC_RELAXED) != IDLE) return false;
    __atomic_store_n(steps->activity, ACTIVE_IN_C, __ATOMIC_RELAXED);
    return true;
}

INLINE void end(const struct steps *steps) { __atomic_store_n(steps->activity, IDLE, __ATOMIC_RELAXED); }

bool try_barrier(const struct steps *steps, uint32_t tag) {
    if (!begin(steps)) return false;
    struct group *g = steps->group;
    uint64_t passed;
    bool counts = g->algorithm == CENTRAL || g->is_pair;
    bool done = counts ? count(g, tag, &passed) : disseminate(g, tag, &passed);
    if (done) record_step(g, counts, passed);
    end(steps);
    return done;
}

// Reductions. Members must get the same bits whether they are in C or in Go, so the operands are combined in the order
// of their ranks, -0 is less than 0, and a NaN, whose bits depend on the instructions, is left to Go.

typedef bool combiner(enum reduction_op op, void *result, const void *operand, size_t nelems);

#define COMBINER(name, T, ...)                                                                                         \
    static bool name(enum reduction_op op, void *result, const void *operand, size_t nelems) {                         \
        for (size_t at = 0; at < nelems * sizeof(T); at += sizeof(T)) {                                                \
            T x, y;                                                                                                    \
            memcpy(&x, (char *)result + at, sizeof x);                                                                 \
            memcpy(&y, (const char *)operand + at, sizeof y);                                                          \
            __VA_ARGS__                                                                                                \
            memcpy((char *)result + at, &x, sizeof x);                                                                 \
        }                                                                                                              \
        return true;                                                                                                   \
    }

#define INTEGER_COMBINER(T)                                                                                            \
    COMBINER(combine_##T, T, switch (op) {                                                                             \
        case OP_SUM: __builtin_add_overflow(x, y, &x); break; /* which wraps round */                                  \
        case OP_PROD: __builtin_mul_overflow(x, y, &x); break;                                                         \
        case OP_MIN: if (y < x) x = y; break;                                                                          \
        case OP_MAX: if (y > x) x = y; break;                                                                          \
        case OP_AND: x &= y; break;                                                                                    \
        case OP_OR: x |= y; break;                                                                                     \
        case OP_XOR: x ^= y; break;                                                                                    \
    })

#define FLOATING_COMBINER(T)                                                                                           \
    COMBINER(combine_##T, T, switch (op) {                                                                             \
        case OP_SUM: x += y; break;                                                                                    \
        case OP_PROD: x *= y; break;                                                                                   \
        case OP_MIN: if (isless(y, x) || (y == x && signbit(y))) x = y; break;                                         \
        default: if (isgreater(y, x) || (y == x && !signbit(y))) x = y;                                                \
    } if (isunordered(x, y)) return false;)

INTEGER_COMBINER(int8_t)
INTEGER_COMBINER(int16_t)
INTEGER_COMBINER(int32_t)
INTEGER_COMBINER(int64_t)
INTEGER_COMBINER(uint8_t)
INTEGER_COMBINER(uint16_t)
INTEGER_COMBINER(uint32_t)
INTEGER_COMBINER(uint64_t)
FLOATING_COMBINER(float)
FLOATING_COMBINER(double)

static combiner *const combiners[][9] = { // by kind of number, and size
    [SIGNED] = {[1] = combine_int8_t, [2] = combine_int16_t, [4] = combine_int32_t, [8] = combine_int64_t},
    [UNSIGNED] = {[1] = combine_uint8_t, [2] = combine_uint16_t, [4] = combine_uint32_t, [8] = combine_uint64_t},
    [FLOATING] = {[4] = combine_float, [8] = combine_double},
};

// Go reports a bad buffer, and checks one that may be another member's too.
INLINE bool is_symmetric(uintptr_t buffer, size_t size) {
    return within(&job.heap, (void *)buffer, size) || within(&job.statics[0], (void *)buffer, size);
}

// A payload holds the operands, and then a team.Note.
bool try_reduction(const struct steps *steps, uint32_t tag, const struct collective *c) {
    size_t size = c->nelems * c->size;
    if (!is_symmetric(c->source, size) || !is_symmetric(c->dest, size) || !begin(steps)) return false;
    struct group *g = steps->group;
    unsigned parity = next_parity(g);
    unsigned char note = FIRST_OPERATOR + c->op, *own = g->own->first[parity].payload;
    const void *source = (const void *)c->source;
    copy(own, source, size);
    own[size] = note;

    uint64_t passed, result[MAX_SHORT_ELEMENTS];
    bool counts = g->algorithm == CENTRAL;
    bool done = counts ? count(g, tag, &passed) : disseminate(g, tag, &passed);
    for (int64_t member = 0; done && member < g->members.length; member++) {
        const unsigned char *operand = source; // the caller's payload may have moved to a reader's cache
        if (member != g->rank) {
            operand = g->members.at[member]->first[parity].payload;
            done = operand[size] == note;
        }
        if (member == 0)
            copy(result, operand, size);
        else
            done = done && combiners[c->number][c->size](c->op, result, operand, c->nelems);
    }
    if (done) {
        copy((void *)c->dest, result, size);
        record_step(g, counts, passed);
    }
    end(steps);
    return done;
}
