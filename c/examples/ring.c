/* Passes a token round the PEs, in the OpenSHMEM of 2013: a static variable is the
 * target, and the program ends without a call to shmem_finalize.
 *
 *     oshcc ring.c -o ring && oshrun -np 4 ./ring
 */
#include <shmem.h>
#include <stdio.h>

enum { LAPS = 3 };

static int token;

int main(void) {
    start_pes(0);
    int me = _my_pe(), pes = _num_pes(), next = (me + 1) % pes;

    /* The token counts its hops. PE 0 starts each lap, and waits for it to end. */
    for (int lap = 0; lap < LAPS; lap++) {
        int hops = lap * pes + me;
        shmem_int_wait_until(&token, SHMEM_CMP_EQ, hops);
        hops++;
        shmem_int_put(&token, &hops, 1, next);
    }
    if (me == 0) {
        shmem_int_wait_until(&token, SHMEM_CMP_EQ, LAPS * pes);
        printf("the token made %d hops\n", token);
    }
    printf("PE %d done\n", me);
    return 0;
}
