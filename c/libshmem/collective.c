// Collectives. This file checks their arguments, and has step.c or Go run them.
#include <float.h>
#include <pthread.h>
#include <stdio.h>

#include "call.h"
#include "collective.h"
#include "park.h"
#include "step.h"
#include "team.h"

static void describe_collective(char *text, size_t size, const void *request) {
    const struct collective *c = request;
    int used = 0;
    if (c->kind == BROADCAST)
        used = snprintf(text, size, "(nelems %zu, root %d)", c->nelems, c->root);
    else if (c->kind != BARRIER && c->kind != SYNC)
        used = snprintf(text, size, "(nelems %zu)", c->nelems);
    text += used;
    size -= (size_t)used;

    if (c->slot == ACTIVE_SET && c->members < job.pes)
        snprintf(text, size, " on the active set of %d from PE %d, stride %d", c->members, c->start, c->stride);
    else if (c->slot > WORLD_SLOT)
        snprintf(text, size, " on a team of %d from PE %d", c->members, team_in(c->slot)->pes[0]);
}

// spread returns the bytes that some packed elements span once they lie a stride apart. It saturates as bytes does.
static size_t spread(size_t packed, size_t size, ptrdiff_t stride) {
    if (packed == 0) return 0;
    size_t last = bytes(packed - size, (size_t)stride);
    return last > PTRDIFF_MAX ? SIZE_MAX : last + size;
}

// run_in_go returns the call's tag.
static NOINLINE uint32_t run_in_go(struct collective *c, struct plan *plan) {
    // Only the root has a source, and only Go learns how much a collect gathers.
    size_t block = bytes(c->nelems, c->size), all = bytes(block, (size_t)c->members), dest = block, source = block;
    int me = c->slot == ACTIVE_SET ? (job.me - c->start) / c->stride : team_in(c->slot)->me;
    switch (c->kind) {
    case BROADCAST:
        if (me != c->root) source = 0;
        if (me == c->root && c->slot == ACTIVE_SET) dest = 0;
        break;
    case FCOLLECT: dest = all; break;
    case ALLTOALL: dest = source = all; break;
    case ALLTOALLS:
        dest = spread(all, c->size, c->dst);
        source = spread(all, c->size, c->sst);
        break;
    default: break;
    }
    c->source = collective_buffer(c->source, source);
    c->source_size = source;
    if (c->kind != COLLECT) {
        c->dest = collective_buffer(c->dest, dest);
        c->dest_size = dest;
    }
    return go_collective(c, plan);
}

// A call's tag is the same on every team, and C learns it from the first such call, which Go makes. place_of_tag
// returns where it is kept, as 0 until then, or NULL for a call that only Go can make.
static uint32_t *place_of_tag(const struct collective *c) {
    static uint32_t barriers[SYNC + 1], reductions[FLOATING + 1][9][MAX_SHORT_ELEMENTS + 1];
    if (c->kind == BARRIER || c->kind == SYNC) return &barriers[c->kind];
    return is_short_reduction(c) ? &reductions[c->number][c->size][c->nelems] : NULL;
}

// The first active sets that a PE uses, other than that of all PEs. An entry is complete before the count includes it.

enum { MAX_KNOWN_SETS = 32 };

static struct known_set {
    int start, stride, members;
    struct steps steps;
} known_sets[MAX_KNOWN_SETS];
static int known_set_count;

static const struct steps *steps_of_set(const struct collective *c) {
    if (c->members == job.pes) return &team_in(WORLD_SLOT)->steps;
    const struct known_set *end = known_sets + __atomic_load_n(&known_set_count, __ATOMIC_ACQUIRE);
    for (const struct known_set *set = known_sets; set < end; set++)
        if (set->start == c->start && set->stride == c->stride && set->members == c->members) return &set->steps;
    return NULL;
}

static void learn_set(const struct collective *c) {
    static pthread_mutex_t learning = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&learning);
    if (known_set_count < MAX_KNOWN_SETS) {
        struct known_set *set = &known_sets[known_set_count];
        *set = (struct known_set){.start = c->start, .stride = c->stride, .members = c->members};
        go_share_active_set(c->start, c->stride, c->members, &set->steps);
        __atomic_store_n(&known_set_count, known_set_count + 1, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&learning);
}

void forget_active_sets(void) { known_set_count = 0; }

// The steps are NULL for an active set that is not known.
INLINE void run(struct call call, struct collective *c, const struct steps *steps) {
    if (c->root < 0 || c->root >= c->members) fail(call, "no root %d among %d PEs", c->root, c->members);
    if (c->kind == ALLTOALLS && (c->dst < 1 || c->sst < 1))
        fail(call, "the strides are %td and %td, and must be at least 1", c->dst, c->sst);
    enter(call, describe_collective, c);
    uint32_t *place = steps && steps->group ? place_of_tag(c) : NULL;
    if (!place) {
        run_in_go(c, NULL);
        if (!steps) learn_set(c);
        return;
    }
    uint32_t tag = __atomic_load_n(place, __ATOMIC_RELAXED);
    if (LIKELY(tag && (c->kind == REDUCE ? try_reduction(steps, tag, c) : try_barrier(steps, tag)))) return;
    __atomic_store_n(place, run_in_go(c, &step_plan), __ATOMIC_RELAXED);
}

static NOINLINE int on_team(struct call call, shmem_team_t team, struct collective *c) {
    if (team == SHMEM_TEAM_INVALID || is_abandoning()) return -1;
    c->slot = slot_of(call, team);
    const struct team *t = team_in(c->slot);
    c->members = t->size;
    run(call, c, &t->steps);
    return 0;
}

NOINLINE void on_active_set(struct call call, int start, int log_stride, int members, struct collective *c) {
    if (is_abandoning()) return;
    require_job(call);
    if (members == 1) log_stride = 0;
    if (start < 0 || members < 1 || log_stride < 0 || log_stride > 30 ||
        start + ((long)(members - 1) << log_stride) >= job.pes)
        fail(call, "PE_start %d, logPE_stride %d and PE_size %d make no active set in a job of %d", start, log_stride,
             members, job.pes);
    int stride = 1 << log_stride, distance = job.me - start;
    if (distance < 0 || distance & (stride - 1) || distance >> log_stride >= members)
        fail(call, "this PE is not in the active set of PE_start %d, logPE_stride %d and PE_size %d", start, log_stride,
             members);
    c->slot = ACTIVE_SET;
    c->start = start;
    c->stride = stride;
    c->members = members;
    run(call, c, steps_of_set(c));
}

void barrier_all(struct call call) {
    if (is_abandoning()) return;
    require_job(call);
    run(call, &(struct collective){.kind = BARRIER, .slot = WORLD_SLOT, .members = job.pes}, &team_in(WORLD_SLOT)->steps);
}

DEFINE(void, shmem_barrier_all, (void)) { barrier_all(CALL); }
DEFINE(void, shmem_sync_all, (void)) { on_team(CALL, SHMEM_TEAM_WORLD, &(struct collective){.kind = SYNC}); }
DEFINE(int, shmem_team_sync, (shmem_team_t team)) { return on_team(CALL, team, &(struct collective){.kind = SYNC}); }

DEFINE(void, shmem_barrier, (int PE_start, int logPE_stride, int PE_size, long *pSync)) {
    (void)pSync;
    on_active_set(CALL, PE_start, logPE_stride, PE_size, &(struct collective){.kind = BARRIER});
}

DEFINE(void, shmem_sync, (int PE_start, int logPE_stride, int PE_size, long *pSync)) {
    (void)pSync;
    on_active_set(CALL, PE_start, logPE_stride, PE_size, &(struct collective){.kind = SYNC});
}

#define NUMBER(T)                                                                                                      \
    _Generic((T)0, float: FLOATING, double: FLOATING, long double: LONG_DOUBLE,                                        \
             float _Complex: COMPLEX, double _Complex: COMPLEX,                                                        \
             char: IS_SIGNED(char) ? SIGNED : UNSIGNED, signed char: SIGNED, short: SIGNED, int: SIGNED, long: SIGNED, \
             long long: SIGNED, default: UNSIGNED)

#include "collective_table.h"

// Fortran's REAL*16.
#if LDBL_MANT_DIG == 113
typedef long double quadruple;
#else
__extension__ typedef __float128 quadruple;
#endif

// Operands may be aligned to only 8 bytes. A NaN wins a minimum and a maximum, as it does for the other types.
#define COMBINE(T)                                                                                                     \
    for (size_t at = 0; at < nelems * sizeof(T); at += sizeof(T)) {                                                    \
        T x, y;                                                                                                        \
        memcpy(&x, (char *)a + at, sizeof x);                                                                          \
        memcpy(&y, (char *)b + at, sizeof y);                                                                          \
        if (op == OP_SUM) x += y;                                                                                      \
        if (op == OP_PROD) x *= y;                                                                                     \
        if (y != y || (op == OP_MIN && y < x) || (op == OP_MAX && y > x)) x = y;                                       \
        memcpy((char *)dest + at, &x, sizeof x);                                                                       \
    }

void combine_wide(enum number number, enum reduction_op op, void *dest, void *a, void *b, size_t nelems) {
    if (number == LONG_DOUBLE) COMBINE(long double)
    if (number == QUADRUPLE) COMBINE(quadruple)
}
