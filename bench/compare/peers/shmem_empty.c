/* An empty job, whose time from start to exit is the start_to_exit row. */
#include <shmem.h>

int main(void) {
    shmem_init();
    shmem_finalize();
    return 0;
}
