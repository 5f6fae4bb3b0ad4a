// Teams and contexts.
#pragma once

#include "base.h"

struct team {
    int *pes; // world ranks, ascending or descending; NULL if the slot holds no team
    int size, me;
    struct steps steps;
    int num_contexts;
    uint16_t generation;
    bool taken;
};

void add_predefined_teams(void);
void remove_teams(void);
int slot_of(struct call call, shmem_team_t team);
const struct team *team_in(int slot);
int team_pe_in_world(struct call call, shmem_ctx_t ctx, int pe);

// world_pe returns the world rank of the PE that has the given rank in a context's team.
INLINE int world_pe(struct call call, shmem_ctx_t ctx, int pe) {
    return LIKELY((uint32_t)(uintptr_t)ctx == WORLD_SLOT) ? pe : team_pe_in_world(call, ctx, pe);
}
