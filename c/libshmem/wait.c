// Waits and tests. A short wait ends in C. A long one goes on in Go, which parks it and reports stalls.
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#include "call.h"
#include "memory.h"
#include "park.h"
#include "wait.h"

bool condition_holds(uintptr_t address) {
    struct condition *condition = (struct condition *)address;
    return condition->holds(condition);
}

static NOINLINE void block(struct call call, struct condition *condition, describer *describe) {
    if (is_abandoning()) return;
    enter(call, describe, condition);
    if (follow_plan(&wait_plan, condition, 1))
        note_progress();
    else
        go_wait(condition, &wait_plan);
}

void await(struct call call, struct condition *condition, describer *describe) {
    for (int64_t polls = wait_plan.polls; !condition->holds(condition); polls--) {
        if (polls <= 0) {
            block(call, condition, describe);
            break;
        }
        relax();
    }
}

void pause_polling(struct call call) {
    enum { YIELD_EVERY = 64 }; // a program that tests between pieces of work should keep its core
    static THREAD_LOCAL unsigned failures;
    if (job.distributed) {
        enter(call, NULL, NULL);
        go_poll();
    }
    failures++;
    if (job.oversubscribed && failures % YIELD_EVERY == 0) sched_yield();
}

// load acquires, so a wait that returns makes visible what the writer ordered before the value.
INLINE uint64_t load(const void *address, struct integer type) {
    switch (type.size) {
    case 8: return __atomic_load_n((const uint64_t *)address, __ATOMIC_ACQUIRE);
    case 4: {
        uint32_t bits = __atomic_load_n((const uint32_t *)address, __ATOMIC_ACQUIRE);
        return type.is_signed ? (uint64_t)(int32_t)bits : bits;
    }
    default: {
        uint16_t bits = __atomic_load_n((const uint16_t *)address, __ATOMIC_ACQUIRE);
        return type.is_signed ? (uint64_t)(int16_t)bits : bits;
    }
    }
}

// A comparison is the set of outcomes that meet it, so that making it takes no branch.
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static const struct {
    unsigned outcomes;
    const char *name;
} comparisons[] = {
    [SHMEM_CMP_EQ] = {EQUAL, "EQ"},   [SHMEM_CMP_NE] = {LESS | GREATER, "NE"},
    [SHMEM_CMP_GT] = {GREATER, "GT"}, [SHMEM_CMP_GE] = {GREATER | EQUAL, "GE"},
    [SHMEM_CMP_LT] = {LESS, "LT"},    [SHMEM_CMP_LE] = {LESS | EQUAL, "LE"},
};

INLINE bool meets(uint64_t seen, struct integer type, int cmp, uint64_t value) {
    uint64_t sign = (uint64_t)type.is_signed << 63; // flipping it orders signed values as unsigned ones
    return comparisons[cmp].outcomes >> (((seen ^ sign) >= (value ^ sign)) + ((seen ^ sign) > (value ^ sign))) & 1;
}

INLINE void check(struct call call, const void *ivars, size_t size, int cmp) {
    void *own;
    if (!LIKELY(reach(ivars, size, job.me, &own))) locate(call, ivars, size, job.me);
    if (cmp < SHMEM_CMP_EQ || cmp > SHMEM_CMP_LE) fail(call, "cmp is %d, and must be a SHMEM_CMP_ constant", cmp);
}

// One variable

struct variable {
    struct condition condition;
    const void *address;
    struct integer type;
    int cmp;
    uint64_t value, seen;
};

static bool variable_meets(struct condition *condition) {
    struct variable *v = (struct variable *)condition;
    v->seen = load(v->address, v->type);
    return meets(v->seen, v->type, v->cmp, v->value);
}

static void describe_variable(char *text, size_t size, const void *condition) {
    const struct variable *v = condition;
    snprintf(text, size, v->type.is_signed ? "(%s %" PRId64 "), value is %" PRId64 : "(%s %" PRIu64 "), value is %" PRIu64,
             comparisons[v->cmp].name, v->value, v->seen);
}

NOINLINE uint64_t wait_until(struct call call, const void *ivar, struct integer type, int cmp, uint64_t value) {
    check(call, ivar, type.size, cmp);
    for (int64_t polls = wait_plan.polls; polls >= 0; polls--) {
        uint64_t seen = load(ivar, type);
        if (meets(seen, type, cmp, value)) return seen;
        relax();
    }
    struct variable v = {{variable_meets}, ivar, type, cmp, value, 0};
    block(call, &v.condition, describe_variable);
    return v.seen;
}

static NOINLINE bool test_one(struct call call, const void *ivar, struct integer type, int cmp, uint64_t value) {
    check(call, ivar, type.size, cmp);
    if (meets(load(ivar, type), type, cmp, value)) return true;
    pause_polling(call);
    return false;
}

// Sets of variables

struct set {
    struct condition condition;
    enum { ALL, ANY, SOME } quantifier;
    struct integer type;
    const char *ivars;
    size_t nelems;
    size_t *indices;
    const int *status;
    int cmp;
    const char *values;
    size_t values_step; // 0 if there is one value for all

    size_t next;   // the element to look at first
    size_t result; // what the routine returns
};

#define SET(which, T, indices, values, step)                                                                           \
    &(struct set){{set_meets}, which, INTEGER(T), (const char *)ivars, nelems, indices, status, cmp,                   \
                  (const char *)(values), (step) * sizeof(T), 0, 0}

static bool is_included(const struct set *s, size_t i) { return !s->status || !s->status[i]; }

static bool element_meets(const struct set *s, size_t i) {
    return meets(load(s->ivars + i * s->type.size, s->type), s->type, s->cmp,
                 load(s->values + i * s->values_step, s->type));
}

static bool all_meet(struct set *s) {
    while (s->next < s->nelems && (!is_included(s, s->next) || element_meets(s, s->next))) s->next++;
    s->result = s->next == s->nelems;
    return s->result;
}

// An empty set counts as met, in this function and the next, so that a wait on it returns.
static bool any_meets(struct set *s) {
    bool empty = true;
    s->result = SIZE_MAX;
    for (size_t looked = 0, i = s->next; looked < s->nelems; looked++, i = i + 1 < s->nelems ? i + 1 : 0) {
        if (!is_included(s, i)) continue;
        empty = false;
        if (element_meets(s, i)) {
            s->result = i;
            return true;
        }
    }
    return empty;
}

static bool some_meet(struct set *s) {
    bool empty = true;
    s->result = 0;
    for (size_t i = 0; i < s->nelems; i++) {
        if (!is_included(s, i)) continue;
        empty = false;
        if (element_meets(s, i)) s->indices[s->result++] = i;
    }
    return empty || s->result > 0;
}

static bool set_meets(struct condition *condition) {
    struct set *s = (struct set *)condition;
    return s->quantifier == ALL ? all_meet(s) : s->quantifier == ANY ? any_meets(s) : some_meet(s);
}

static void describe_set(char *text, size_t size, const void *condition) {
    const struct set *s = condition;
    if (s->quantifier == ALL)
        snprintf(text, size, "(nelems %zu, %s), at index %zu", s->nelems, comparisons[s->cmp].name, s->next);
    else
        snprintf(text, size, "(nelems %zu, %s)", s->nelems, comparisons[s->cmp].name);
}

// The search for any element starts at a random one, so that repeated calls come to report each that meets the
// condition. A counter would not do that for two sets that take turns.
static size_t random_below(size_t limit) {
    static THREAD_LOCAL uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 24) % limit;
}

static void prepare(struct call call, struct set *s) {
    if (s->nelems == 0) return;
    check(call, s->ivars, bytes(s->nelems, s->type.size), s->cmp);
    if (s->quantifier == ANY) s->next = random_below(s->nelems);
}

static NOINLINE size_t wait_for_set(struct call call, struct set *s) {
    prepare(call, s);
    for (ptrdiff_t loads = wait_plan.polls; !set_meets(&s->condition); loads -= (ptrdiff_t)s->nelems) {
        if (loads <= 0) {
            block(call, &s->condition, describe_set);
            break;
        }
        relax();
    }
    return s->result;
}

static NOINLINE size_t test_set(struct call call, struct set *s) {
    prepare(call, s);
    if (!set_meets(&s->condition)) pause_polling(call);
    return s->result;
}

#include "wait_table.h"
