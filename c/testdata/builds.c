// A put to a static, which a build with -DSWAPPED keeps in another place.
#include <shmem.h>
#include <stdio.h>

#ifdef SWAPPED
static struct { long spare, target; } pair;
#else
static struct { long target, spare; } pair;
#endif

int main(void) {
    shmem_init();
    shmem_long_p(&pair.target, 1, (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    puts(pair.target == 1 && pair.spare == 0 ? "ok" : "wrong");
    shmem_finalize();
    return 0;
}
