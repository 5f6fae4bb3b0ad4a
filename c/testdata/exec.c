// Runs itself again before shmem_init: as a child, which is a job of its own, and by exec, which joins the job.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void run_child(char *program) {
    int status;
    pid_t child = fork();
    if (child == 0) _exit(execl(program, program, "child", (char *)NULL));
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        run_child(argv[0]);
        return execl(argv[0], argv[0], "pe", (char *)NULL);
    }
    begin();
    if (strcmp(argv[1], "child") == 0) return pes != 1;
    CHECK(pes > 1);
    run_child(argv[0]);
    return end();
}
