// Calls shmem_init on a stack that lies among the statics.
#include <pthread.h>
#include <shmem.h>

static _Alignas(4096) char stack[1 << 20];

static void *start(void *unused) {
    shmem_init();
    return unused;
}

int main(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    return pthread_create(&thread, &attributes, start, NULL) || pthread_join(thread, NULL);
}
