// Makes the mistake that its argument names. The tests find each line by its mark.
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define CASE(name) if (strcmp(argv[1], name) == 0)

static long word, lock, many[64], sync_array[SHMEM_SYNC_SIZE];

static void give_up(int number) {
    shmem_global_exit(number); // site: alarm
}

// Signals do not queue, so by the third the PE has had time to begin its wait.
static void meet(int number) {
    static int signals;
    signals += number == SIGALRM;
    if (signals == 3) shmem_barrier_all(); // site: handler
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    CASE("early") shmem_barrier_all(); // site: early
    begin();
    long on_stack = 0, *block = shmem_malloc(64);
    long *unmapped = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long *read_only = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team);

    if (me == 1) {
        CASE("pe") shmem_long_p(&word, 1, pes); // site: pe
        CASE("stack") shmem_long_atomic_inc(&on_stack, 0); // site: stack
        CASE("overrun") shmem_long_put(block, many, 1000, 0); // site: overrun
        CASE("misaligned") shmem_long_atomic_inc((long *)((char *)many + 4), 0); // site: misaligned
        CASE("stride") shmem_long_iput(many, many, 0, 1, 2, 0); // site: stride
        CASE("cmp") shmem_long_wait_until(&word, 0, 0); // site: cmp
        CASE("unlock") shmem_clear_lock(&lock); // site: unlock
        CASE("inside") shmem_free(block + 1); // site: inside
        CASE("root") shmem_long_broadcast(team, many, many, 1, pes); // site: root
        CASE("outsider") shmem_barrier(0, 0, 1, sync_array); // site: outsider
        CASE("wild") shmem_long_sum_reduce(team, many, unmapped, 2); // site: wild
        CASE("late source") shmem_long_put_nbi(many, unmapped, 2, 0); // site: late source
        CASE("late dest") shmem_long_get_nbi(read_only, many, 2, 0); // site: late dest
        CASE("null") shmem_long_sum_reduce(team, NULL, many, 2); // site: null
        CASE("context") shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0); // site: context
        CASE("calls") shmem_long_sum_reduce(SHMEM_TEAM_WORLD, many, many, 3); // site: calls
        CASE("exit7") shmem_global_exit(7); // site: exit7
        CASE("exit0") shmem_global_exit(0);
        CASE("return0") return 0;
        CASE("return4") return 4;
        CASE("crash") printf("last words\n"), *unmapped = 1;
        CASE("stall") shmem_long_wait_until(&word, SHMEM_CMP_GT, 5); // site: stall
        CASE("alarm") signal(SIGALRM, give_up), ualarm(20000, 0), shmem_long_wait(&word, 0);
        CASE("handler") signal(SIGALRM, meet), ualarm(50000, 50000), shmem_long_wait(&word, 0);
        CASE("listen") puts("listening");
        CASE("slow put") while (shmem_long_atomic_fetch(many, me) != 2) usleep(1000); // until the others are to wait
        CASE("slow put") usleep(200000), shmem_long_p(&word, 1, 0), shmem_long_p(&word, 1, 2);
    }
    CASE("slow put") if (me != 1) shmem_long_atomic_inc(many, 1), shmem_long_wait_until(&word, SHMEM_CMP_EQ, 1);
    CASE("listen") if (me == 0) getchar();
    CASE("sizes") shmem_malloc(me == 1 ? 16 : 8); // site: sizes
    CASE("nelems") shmem_long_fcollect(team, many, &word, me == 1 ? 0 : 1); // site: nelems
    shmem_barrier_all(); // site: barrier

    shmem_free(block);
    shmem_team_destroy(team);
    if (me == 1) {
        CASE("twice") shmem_free(block); // site: twice
        CASE("destroyed") shmem_team_sync(team); // site: destroyed
    }
    shmem_finalize();
    CASE("late") shmem_quiet(); // site: late
    return 0;
}
