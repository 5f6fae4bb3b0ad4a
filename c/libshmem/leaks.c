// LeakSanitizer does not search Go's memory, which has the only pointers to some blocks, and through them to
// libfabric's. So the linker sends the library's own calls of malloc and calloc here, and no others: see main.go.
#include <stddef.h>

extern void __lsan_ignore_object(const void *block) __attribute__((weak, visibility("default")));
extern void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);

static void *mark_in_use(void *block) {
    if (__lsan_ignore_object && block) __lsan_ignore_object(block);
    return block;
}

void *__wrap_malloc(size_t size) { return mark_in_use(__real_malloc(size)); }
void *__wrap_calloc(size_t count, size_t size) { return mark_in_use(__real_calloc(count, size)); }
