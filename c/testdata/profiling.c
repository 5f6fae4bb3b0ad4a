// A tool replaces routines, and reaches the library's through their pshmem names.
#include <pshmem.h>

#include "check.h"

static int puts_seen, barriers_seen, level_seen;

void shmem_long_p(long *dest, long value, int pe) {
    puts_seen++;
    pshmem_long_p(dest, value, pe);
}

void shmem_barrier_all(void) {
    barriers_seen++;
    pshmem_barrier_all();
}

void shmem_pcontrol(int level, ...) { level_seen = level; }

int main(void) {
    begin();
    long *word = shmem_malloc(sizeof *word); // its barrier is not the program's
    shmem_pcontrol(2);
    shmem_p(word, me, next);
    shmem_barrier_all();
    CHECK(*word == previous && puts_seen == 1 && barriers_seen == 1 && level_seen == 2);
    return end();
}
