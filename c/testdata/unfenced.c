// Leaves out the fence between data and flag, which shared memory forgives and a network does not.
#include "check.h"

int main(void) {
    static long data, flag;
    begin();
    for (long round = 1; round <= 1000; round++) {
        shmem_long_p(&data, round, next);
        shmem_long_p(&flag, round, next);
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        CHECK(data == round);
        shmem_barrier_all();
    }
    return end();
}
