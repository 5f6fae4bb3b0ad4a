// A large block moves to huge pages as it fills, while the program stays in C.
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { SIZE = 64 << 20, HUGE_PAGE = 2 << 20, PAGE = 4096, COLLAPSE = 25 };

static long mapped_huge(void) {
    long kib = 0;
    char line[200];
    FILE *totals = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, totals) && sscanf(line, "ShmemPmdMapped: %ld", &kib) != 1) continue;
    fclose(totals);
    return kib << 10;
}

int main(void) {
    begin();
    char *block = shmem_align(HUGE_PAGE, SIZE);
    if (getpagesize() != PAGE || madvise(block, PAGE, COLLAPSE) != 0) {
        if (me == 0) puts("unsupported");
        shmem_finalize();
        return 0;
    }
    memset(block, me + 1, SIZE);
    shmem_barrier_all();
    alarm(60);
    do {
        usleep(1000);
        for (int at = 0; at < SIZE; at += HUGE_PAGE) CHECK(block[at] == me + 1 && shmem_char_g(&block[at], next) == next + 1);
    } while (mapped_huge() <= SIZE); // more than its own block can account for
    shmem_free(block);
    CHECK(mapped_huge() == 0);
    return end();
}
