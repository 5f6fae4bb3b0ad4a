// Teams, contexts and sessions.
#include "check.h"

static shmem_team_t world = SHMEM_TEAM_WORLD; // a constant initialiser

static void strided(void) {
    static int inbox;
    shmem_team_t odd, found;
    shmem_team_config_t config = {.num_contexts = 5};
    int status = shmem_team_split_strided(world, 1, 2, pes / 2, &config, SHMEM_TEAM_NUM_CONTEXTS, &odd);
    CHECK((status == 0) == (pes > 1) && (odd != SHMEM_TEAM_INVALID) == me % 2);
    shmem_ctx_t ctx;
    status = shmem_team_create_ctx(odd, SHMEM_CTX_PRIVATE, &ctx);
    if (odd == SHMEM_TEAM_INVALID) {
        CHECK(status != 0 && ctx == SHMEM_CTX_INVALID && shmem_ctx_get_team(ctx, &found) != 0);
        CHECK(shmem_team_my_pe(odd) == -1 && shmem_team_n_pes(odd) == -1 && shmem_team_sync(odd) != 0);
        shmem_team_destroy(odd);
        return;
    }
    int rank = shmem_team_my_pe(odd), size = shmem_team_n_pes(odd);
    CHECK(rank == me / 2 && size == pes / 2 && shmem_team_translate_pe(odd, rank, world) == me);
    CHECK(shmem_team_translate_pe(world, 0, odd) == -1 && shmem_team_translate_pe(odd, size, world) == -1);
    CHECK(shmem_team_ptr(odd, &inbox, rank) == &inbox);
    config.num_contexts = 0;
    CHECK(shmem_team_get_config(odd, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0 && config.num_contexts == 5);
    CHECK(shmem_ctx_get_team(ctx, &found) == 0 && found == odd);

    // A context's PEs are ranks in its team.
    int to = (rank + 1) % size;
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &(shmem_ctx_session_config_t){1}, SHMEM_CTX_SESSION_TOTAL_OPS);
    shmem_p(ctx, &inbox, me, to);
    shmem_ctx_session_stop(ctx);
    shmem_ctx_pe_quiet(ctx, &to, 1);
    shmem_sync(odd);
    CHECK(inbox == 2 * ((rank + size - 1) % size) + 1);
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(odd);
}

static void grid(void) {
    shmem_team_t reversed, row, column;
    shmem_team_split_strided(world, pes - 1, -1, pes, NULL, 0, &reversed);
    for (int pe = 0; pe < pes; pe++) CHECK(shmem_team_translate_pe(world, pe, reversed) == pes - 1 - pe);
    CHECK(shmem_team_split_2d(reversed, 2, NULL, 0, &row, NULL, 0, &column) == 0);
    shmem_team_destroy(reversed); // its children live on
    int rank = pes - 1 - me;
    CHECK(shmem_team_my_pe(row) == rank % 2 && shmem_team_my_pe(column) == rank / 2);
    CHECK(shmem_team_n_pes(column) == (pes + 1 - rank % 2) / 2 && shmem_team_sync(row) == 0);
    shmem_team_destroy(row);
    shmem_team_destroy(column);
    CHECK(shmem_team_split_strided(world, 0, 1, pes + 1, NULL, 0, &row) != 0 && row == SHMEM_TEAM_INVALID);
}

static void shared(void) {
    static int word;
    word = me;
    shmem_sync_all();
    for (int pe = 0; pe < pes; pe++) {
        int *copy = shmem_ptr(&word, pe);
        CHECK((copy != NULL) == (shmem_team_translate_pe(world, pe, SHMEM_TEAM_SHARED) >= 0) && (!copy || *copy == pe));
    }
    CHECK(shmem_team_sync(SHMEM_TEAM_SHARED) == 0);
}

static void many(void) {
    enum { LIVE = 1024 };
    static shmem_team_t teams[LIVE];
    for (int i = 0; i < LIVE; i++) CHECK(shmem_team_split_strided(world, 0, 1, pes, NULL, 0, &teams[i]) == 0);
    for (int i = 0; i < LIVE; i++) shmem_team_destroy(teams[i]);

    shmem_ctx_t a, b;
    CHECK(shmem_ctx_create(0, &a) == 0 && shmem_ctx_create(SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE, &b) == 0);
    CHECK(a != b && a != SHMEM_CTX_DEFAULT && shmem_ctx_get_team(a, &teams[0]) == 0 && teams[0] == world);
    shmem_ctx_fence(a);
    shmem_ctx_quiet(b);
    shmem_ctx_destroy(a);
    shmem_ctx_destroy(b);
}

int main(void) {
    begin();
    strided();
    grid();
    shared();
    many();
    return end();
}
