// PE 0 takes a sum and the others a maximum, of the type that the argument names.
#include <shmem.h>
#include <string.h>

#define DISAGREE(name, T)                                                                                              \
    if (strcmp(argv[1], #name) == 0) {                                                                                 \
        static T x = 5;                                                                                                \
        if (shmem_my_pe() == 0)                                                                                        \
            shmem_##name##_sum_reduce(SHMEM_TEAM_WORLD, &x, &x, 1);                                                    \
        else                                                                                                           \
            shmem_##name##_max_reduce(SHMEM_TEAM_WORLD, &x, &x, 1);                                                    \
    }

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    shmem_init();
    DISAGREE(long, long)
    DISAGREE(double, double)
    DISAGREE(longdouble, long double)
    shmem_finalize();
    return 0;
}
