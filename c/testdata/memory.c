// The heap, statics, and starting again.
#include "check.h"

int initialised_global = 41;
static char vast[256 << 20]; // must cost only the pages that are touched

static void heap(void) {
    int on_stack = 0;
    CHECK(!shmem_malloc(0) && !shmem_calloc(0, 8) && !shmem_malloc(SIZE_MAX) && !shmem_calloc(SIZE_MAX / 2, 4));
    shmem_free(NULL);
    for (size_t alignment = 2; alignment <= 1 << 20; alignment *= 8) {
        void *block = shmem_align(alignment, 10);
        CHECK(block && (uintptr_t)block % alignment == 0);
        shmem_free(block);
    }

    int *block = shmem_malloc_with_hints(2 * sizeof(int), SHMEM_MALLOC_ATOMICS_REMOTE | 1L << 30);
    shmem_int_p(&block[1], me, next);
    block = shmem_realloc(block, 1 << 20); // its barrier completes the put
    CHECK(block[1] == previous && !shmem_realloc(block, SIZE_MAX) && block[1] == previous);
    CHECK(shmem_addr_accessible(block, next) && !shmem_addr_accessible(&on_stack, next) && !shmem_ptr(&on_stack, me));
    CHECK(shmem_pe_accessible(pes - 1) && !shmem_pe_accessible(pes) && !shmem_addr_accessible(block, -1));
    CHECK(shmem_realloc(block, 0) == NULL);

    block = shrealloc(shmalloc(4), 8);
    shfree(block);
    shfree(shmemalign(64, 1));
}

static void calloc_after_overrun(void) {
    char *block = shmem_malloc(8);
    volatile size_t too_many = 1000;
    memset(block, 1, too_many);
    char *zeroed = shmem_calloc(500, 1);
    for (int i = 0; i < 500; i++) CHECK(zeroed[i] == 0);
    shmem_free(zeroed);
    shmem_free(block);
}

static long shared_kib(void) {
    long kib = -1;
    char line[200];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && sscanf(line, "RssShmem: %ld", &kib) != 1) continue;
    fclose(status);
    return kib;
}

int main(void) {
    int state = 1, major, minor;
    char name[SHMEM_MAX_NAME_LEN];
    shmem_query_initialized(&state);
    shmem_info_get_version(&major, &minor);
    shmem_info_get_name(name);
    CHECK(!state && major == 1 && minor == 6 && strcmp(name, SHMEM_VENDOR_STRING) == 0);

    initialised_global++;
    vast[sizeof vast / 2] = 7;
    begin();
    CHECK(shmem_int_g(&initialised_global, next) == 42 && shmem_char_g(&vast[sizeof vast / 2], next) == 7);
    CHECK(shared_kib() >= 0 && shared_kib() < 16 << 10);
    heap();
    calloc_after_overrun();

    shmem_init();
    shmem_char_p(&vast[sizeof vast - 1], 9, next);
    shmem_finalize(); // an inner one is a barrier
    shmem_query_initialized(&state);
    CHECK(state && vast[sizeof vast - 1] == 9);

    shmem_malloc(100); // left for shmem_finalize
    shmem_finalize();
    shmem_query_initialized(&state);
    CHECK(!state && shmem_my_pe() == me);
    initialised_global = me;
    begin();
    CHECK(shmem_int_g(&initialised_global, next) == next && vast[sizeof vast - 1] == 9);
    heap();
    return end();
}
