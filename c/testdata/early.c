// What a program does to its statics before shmem_init, as its argument says.
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { PAGE = 64 << 10 }; // or several

static _Alignas(PAGE) char area[16 * PAGE];
static volatile int mark = 1;

static void *fork_privately(void *unused) {
    int status;
    mark = 2;
    pid_t child = fork();
    if (child == 0) _exit(mark++ != 2);
    CHECK(waitpid(child, &status, 0) == child && status == 0 && mark == 2);
    return unused;
}

// reuse_descriptor puts an empty file in the place of the one that holds the statics.
static void reuse_descriptor(void) {
    for (int file = 0; file < 1024; file++) {
        char link[64], name[64] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
        if (readlink(link, name, sizeof name - 1) > 0 && strstr(name, "goshmem statics")) dup2(fileno(tmpfile()), file);
    }
}

static void *start(void *unused) {
    begin();
    return unused;
}

static void on_static_stack(void *(*function)(void *)) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, area, sizeof area);
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(int argc, char **argv) {
    // Without PIE, these functions' addresses are now stubs in the executable, which crash until it is relocated.
    void *volatile stubs[] = {syscall, getauxval};
    CHECK(argc == 2 && stubs[0]);
    if (strcmp(argv[1], "reuse") == 0) reuse_descriptor();
    fork_privately(NULL);
    if (strcmp(argv[1], "map") == 0) CHECK(mmap(area, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == area);
    if (strcmp(argv[1], "user") == 0) CHECK(seteuid(65534) == 0);
    if (strcmp(argv[1], "fork") == 0) on_static_stack(fork_privately);
    if (strcmp(argv[1], "stack") == 0) CHECK(mprotect(area, PAGE, PROT_NONE) == 0); // its guard
    on_static_stack(start);
    CHECK(shmem_int_g((int *)&mark, next) == 2);
    return end();
}
