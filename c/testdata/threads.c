// SHMEM_THREAD_MULTIPLE, on OpenMP's threads.
#include <omp.h>

#include "check.h"

enum { THREADS = 4, ROUNDS = 100 };

int main(void) {
    int provided;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE);
    begin();
    shmem_query_thread(&provided);
    CHECK(provided == SHMEM_THREAD_MULTIPLE);

    static long lock, count, tokens[THREADS], sums[THREADS];
    shmem_team_t teams[THREADS] = {SHMEM_TEAM_WORLD};
    for (int i = 1; i < THREADS; i++) shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &teams[i]);

#pragma omp parallel num_threads(THREADS)
    {
        int thread = omp_get_thread_num();
        shmem_ctx_t ctx;
        CHECK(omp_get_num_threads() == THREADS && shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
        for (long round = 1; round <= ROUNDS; round++) {
            shmem_ctx_long_atomic_inc(ctx, &tokens[thread], next);
            shmem_long_wait_until(&tokens[thread], SHMEM_CMP_GE, round);

            sums[thread] = round + thread;
            shmem_long_sum_reduce(teams[thread], &sums[thread], &sums[thread], 1);
            CHECK(sums[thread] == pes * (round + thread));

            shmem_set_lock(&lock);
            shmem_long_p(&count, shmem_long_g(&count, 0) + 1, 0);
            shmem_clear_lock(&lock);
        }
        shmem_ctx_destroy(ctx);
    }
    shmem_finalize();
    CHECK(shmem_long_g(&count, 0) == (long)pes * THREADS * ROUNDS);
    return end();
}
