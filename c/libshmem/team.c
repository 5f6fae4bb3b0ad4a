// Teams and contexts.
//
// A handle is no pointer. A team's holds its slot in the table and that slot's generation, so a stale one is found
// out. A context needs no state but its team: its handle is the team's, with a serial number in the upper half.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "call.h"
#include "memory.h"
#include "order.h"
#include "team.h"

static struct team teams[TEAM_SLOTS];
static int slots_used = FIRST_SPLIT_SLOT; // those from here on never held a team
static int maybe_free = FIRST_SPLIT_SLOT; // those below it are all taken
static pthread_mutex_t slots = PTHREAD_MUTEX_INITIALIZER;

static shmem_team_t handle_of(int slot) {
    return (shmem_team_t)((uintptr_t)teams[slot].generation * TEAM_SLOTS + (uintptr_t)slot);
}

static shmem_team_t team_of(shmem_ctx_t ctx) { return (shmem_team_t)((uintptr_t)ctx & UINT32_MAX); }

const struct team *team_in(int slot) { return &teams[slot]; }

int slot_of(struct call call, shmem_team_t team) {
    require_job(call);
    int slot = (int)((uintptr_t)team % TEAM_SLOTS);
    if (!teams[slot].pes || handle_of(slot) != team)
        fail(call, "handle %p is not that of a live team or of one of its contexts: it was destroyed, or never set",
             (void *)team);
    return slot;
}

static const struct team *find(struct call call, shmem_team_t team) { return &teams[slot_of(call, team)]; }

static int take_slot(struct call call) {
    pthread_mutex_lock(&slots);
    int slot = maybe_free;
    while (slot < slots_used && teams[slot].taken) slot++;
    if (slot == TEAM_SLOTS) fail(call, "this PE is in %d teams, which is the limit: destroy some", TEAM_SLOTS - WORLD_SLOT);
    if (slot == slots_used) slots_used++;
    teams[slot].taken = true;
    maybe_free = slot + 1;
    pthread_mutex_unlock(&slots);
    return slot;
}

static void vacate(int slot) {
    pthread_mutex_lock(&slots);
    free(teams[slot].pes);
    teams[slot] = (struct team){.generation = slot < FIRST_SPLIT_SLOT ? 0 : teams[slot].generation + 1};
    if (slot >= FIRST_SPLIT_SLOT && slot < maybe_free) maybe_free = slot;
    pthread_mutex_unlock(&slots);
}

static int rank_in(const struct team *team, int pe) {
    int direction = team->pes[0] <= team->pes[team->size - 1] ? 1 : -1;
    for (int low = 0, high = team->size - 1; low <= high;) {
        int middle = (low + high) / 2, distance = (pe - team->pes[middle]) * direction;
        if (distance == 0) return middle;
        if (distance > 0)
            low = middle + 1;
        else
            high = middle - 1;
    }
    return -1;
}

// adopt fills a slot from the team that Go has put in its own table, if it has.
static shmem_team_t adopt(int slot, const shmem_team_config_t *config, long mask) {
    struct team *team = &teams[slot];
    team->size = go_members(slot, NULL);
    if (team->size == 0) {
        vacate(slot);
        return SHMEM_TEAM_INVALID;
    }
    team->pes = calloc((size_t)team->size, sizeof *team->pes);
    if (!team->pes) fail(current_call(), "no memory for a team of %d", team->size);
    go_members(slot, team->pes);
    team->me = rank_in(team, job.me);
    go_share_team(slot, &team->steps);
    team->num_contexts = config && mask & SHMEM_TEAM_NUM_CONTEXTS ? config->num_contexts : 0;
    return handle_of(slot);
}

void add_predefined_teams(void) {
    adopt(WORLD_SLOT, NULL, 0);
    adopt(SHARED_SLOT, NULL, 0);
}

void remove_teams(void) {
    for (int slot = WORLD_SLOT; slot < slots_used; slot++) vacate(slot);
}

DEFINE(int, shmem_team_my_pe, (shmem_team_t team)) { return team == SHMEM_TEAM_INVALID ? -1 : find(CALL, team)->me; }
DEFINE(int, shmem_team_n_pes, (shmem_team_t team)) { return team == SHMEM_TEAM_INVALID ? -1 : find(CALL, team)->size; }

DEFINE(int, shmem_team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t *config)) {
    if (team == SHMEM_TEAM_INVALID) return -1;
    const struct team *t = find(CALL, team);
    if (config_mask & SHMEM_TEAM_NUM_CONTEXTS) {
        if (!config) return -1;
        config->num_contexts = t->num_contexts;
    }
    return 0;
}

DEFINE(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team)) {
    if (src_team == SHMEM_TEAM_INVALID || dest_team == SHMEM_TEAM_INVALID) return -1;
    const struct team *from = find(CALL, src_team), *to = find(CALL, dest_team);
    return src_pe < 0 || src_pe >= from->size ? -1 : rank_in(to, from->pes[src_pe]);
}

DEFINE(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe)) {
    if (team == SHMEM_TEAM_INVALID) return NULL;
    const struct team *t = find(CALL, team);
    return pe < 0 || pe >= t->size ? NULL : pointer_to(CALL, dest, t->pes[pe]);
}

static void describe_triplet(char *text, size_t size, const void *request) {
    const int *triplet = request;
    snprintf(text, size, "(start %d, stride %d, size %d)", triplet[0], triplet[1], triplet[2]);
}

DEFINE(int, shmem_team_split_strided,
       (shmem_team_t parent_team, int start, int stride, int size, const shmem_team_config_t *config, long config_mask,
        shmem_team_t *new_team)) {
    *new_team = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID || is_abandoning()) return -1;
    int parent = slot_of(CALL, parent_team), slot = take_slot(CALL), triplet[] = {start, stride, size};
    enter(CALL, describe_triplet, triplet);
    bool ok = go_split_strided(parent, start, stride, size, slot);
    *new_team = adopt(slot, config, config_mask);
    return ok ? 0 : -1;
}

static void describe_xrange(char *text, size_t size, const void *xrange) {
    snprintf(text, size, "(xrange %d)", *(const int *)xrange);
}

DEFINE(int, shmem_team_split_2d,
       (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config, long xaxis_mask,
        shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config, long yaxis_mask, shmem_team_t *yaxis_team)) {
    *xaxis_team = *yaxis_team = SHMEM_TEAM_INVALID;
    if (parent_team == SHMEM_TEAM_INVALID || is_abandoning()) return -1;
    int parent = slot_of(CALL, parent_team), row = take_slot(CALL), column = take_slot(CALL);
    enter(CALL, describe_xrange, &xrange);
    bool ok = go_split_2d(parent, xrange, row, column);
    *xaxis_team = adopt(row, xaxis_config, xaxis_mask);
    *yaxis_team = adopt(column, yaxis_config, yaxis_mask);
    return ok ? 0 : -1;
}

DEFINE(void, shmem_team_destroy, (shmem_team_t team)) {
    if (team == SHMEM_TEAM_INVALID || is_past_cleanup()) return;
    int slot = slot_of(CALL, team);
    if (slot < FIRST_SPLIT_SLOT) fail(CALL, "a predefined team lasts until shmem_finalize");
    quiet(CALL); // as destroying its contexts would
    enter(CALL, NULL, NULL);
    go_free_team(slot);
    vacate(slot);
}

// Contexts. Their options and sessions are hints, which change nothing here.

int team_pe_in_world(struct call call, shmem_ctx_t ctx, int pe) {
    if (ctx == SHMEM_CTX_INVALID) fail(call, "the context is SHMEM_CTX_INVALID");
    const struct team *team = find(call, team_of(ctx));
    if (pe < 0 || pe >= team->size) fail(call, "no PE %d in the context's team of %d", pe, team->size);
    return team->pes[pe];
}

static int create_context(struct call call, shmem_team_t team, shmem_ctx_t *ctx) {
    static uintptr_t serial;
    *ctx = SHMEM_CTX_INVALID;
    if (team == SHMEM_TEAM_INVALID) return -1;
    slot_of(call, team);
    uintptr_t number = __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED) % UINT32_MAX + 1;
    *ctx = (shmem_ctx_t)(number << 32 | (uintptr_t)team);
    return 0;
}

DEFINE(int, shmem_ctx_create, (long options, shmem_ctx_t *ctx)) {
    (void)options;
    return create_context(CALL, SHMEM_TEAM_WORLD, ctx);
}

DEFINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx)) {
    (void)options;
    return create_context(CALL, team, ctx);
}

DEFINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx)) {
    if (ctx == SHMEM_CTX_DEFAULT) fail(CALL, "SHMEM_CTX_DEFAULT lasts until shmem_finalize");
    if (ctx != SHMEM_CTX_INVALID && !is_past_cleanup()) quiet(CALL);
}

DEFINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team)) {
    *team = team_of(ctx);
    if (ctx == SHMEM_CTX_INVALID) return -1;
    slot_of(CALL, *team);
    return 0;
}

DEFINE(void, shmem_ctx_session_start,
       (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, long config_mask)) {
    (void)options, (void)config, (void)config_mask;
    if (ctx != SHMEM_CTX_INVALID) slot_of(CALL, team_of(ctx));
}

DEFINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx)) {
    if (ctx != SHMEM_CTX_INVALID) slot_of(CALL, team_of(ctx));
}
