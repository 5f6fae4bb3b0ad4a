// Nothing that a child does may reach its parent's statics. The tests also link this with jemalloc, whose state is there.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static volatile int prepared, in_child;

static void prepare(void) { prepared = 1; }
static void resume(void) { prepared = 0; }
static void start_child(void) { in_child = prepared + 1; }

// This runs before any library's constructor.
static void register_early(void) { pthread_atfork(prepare, resume, start_child); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = register_early;

static void *churn(void *unused) {
    void *volatile blocks[64];
    for (size_t i = 0; i < 64; i++) blocks[i] = malloc(1 + i * i * 50);
    for (size_t i = 0; i < 64; i++) free(blocks[i]);
    return unused;
}

static void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0 && !in_child);
}

int main(void) {
    begin();
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, churn, NULL);
        pid_t child = fork();
        churn(NULL);
        if (child == 0) _exit(in_child != 2);
        await_success(child);
        pthread_join(thread, NULL);
    }
#if __GLIBC_PREREQ(2, 34)
    pid_t child = _Fork();
    if (child == 0) _exit(in_child++);
    await_success(child);
#endif
    return end();
}
