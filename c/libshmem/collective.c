// Collectives. This file checks their arguments, and Go runs them.
#include <float.h>
#include <stdio.h>

#include "library.h"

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

static void run(struct call call, struct collective *c) {
    if (c->root < 0 || c->root >= c->members) fail(call, "no root %d among %d PEs", c->root, c->members);
    if (c->kind == ALLTOALLS && (c->dst < 1 || c->sst < 1))
        fail(call, "the strides are %td and %td, and must be at least 1", c->dst, c->sst);
    enter(call, describe_collective, c);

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
    go_collective(c);
}

static NOINLINE int on_team(struct call call, shmem_team_t team, struct collective *c) {
    if (team == SHMEM_TEAM_INVALID || is_abandoning()) return -1;
    c->slot = slot_of(call, team);
    c->members = team_in(c->slot)->size;
    run(call, c);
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
    run(call, c);
}

void barrier_all(struct call call) {
    if (is_abandoning()) return;
    require_job(call);
    enter(call, NULL, NULL);
    go_barrier_all();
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
