// Crashes with a word in the heap, beside a large block that it has freed.
#include "check.h"

long *word;

int main(void) {
    begin();
    void *large = shmem_malloc(1 << 30);
    word = shmem_malloc(sizeof *word);
    *word = 12345;
    shmem_free(large);
    abort();
}
