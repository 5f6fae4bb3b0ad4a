// Ends in the way that its argument names, on PE 1. Exit handlers and a destructor then use the library.
#include <csignal>
#include <iostream>
#include <string>
#include <thread>
#include <unistd.h>

#include "check.h"

static long arrivals;

static void meet(const char *where) {
    shmem_long_atomic_inc(&arrivals, 1);
    shmem_barrier_all();
    if (me == 1) std::cout << where << ' ' << arrivals << '\n';
    shmem_barrier_all();
}

static struct Session {
    void *block = nullptr;
    bool finalizes = true;
    ~Session() {
        meet("destructor");
        shmem_free(block);
        if (finalizes) shmem_finalize();
    }
} session;

int main(int, char **argv) {
    std::string how = argv[1];
    std::ios::sync_with_stdio(false);
    atexit([] { meet("earlier handler"); });
    begin();
    atexit([] { meet("later handler"); });
    session.block = shmem_malloc(8);
    session.finalizes = how != "implicit";
    if (how == "return" || how == "implicit") return 0;

    if (me == 0) {
        printf("unfinished stdout;");
        std::cout << "unfinished cout;";
        if (argv[2]) fputs("unfinished file", fopen(argv[2], "w"));
    }
    shmem_barrier_all();
    if (how == "all") shmem_global_exit(0);
    if (me == 0 && how == "global") getchar();
    if (me != 1) shmem_long_wait_until(&arrivals, SHMEM_CMP_LT, 0);

    std::cout << "last words\n";
    if (how == "global") shmem_global_exit(7);
    if (how == "thread") std::thread([] { exit(5); }).join();
    if (how == "signal") {
        signal(SIGALRM, [](int) { shmem_global_exit(0); });
        ualarm(20000, 0);
        shmem_long_wait_until(&arrivals, SHMEM_CMP_LT, 0);
    }
    if (how == "stuck") {
        atexit([] {
            printf("stuck;");
            FILE *file = fopen("/dev/null", "w");
            flockfile(file);
            fputs("pending", file);
            pause();
        });
        shmem_global_exit(6);
    }
    return 4;
}
