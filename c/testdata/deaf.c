// Writers of statics that nothing could hold still during shmem_init. None may lose a write, or notice anything.
#include <errno.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

static struct {
    atomic_long count;
    char ballast[8 << 20]; // would be copied after it, and take a while
} data;
static atomic_int blocked, stop;
static pthread_t counter;

static void *count_deafly(void *unused) {
    unsigned long long all = -1ULL; // with glibc's own signals
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) == 0);
    blocked = 1;
    long mine = 0;
    for (; !stop; mine++) data.count++;
    CHECK(data.count == mine);
    return unused;
}

// This runs before any library's constructor.
static void start_counter(void) {
    memset(data.ballast, 1, sizeof data.ballast);
    CHECK(pthread_create(&counter, NULL, count_deafly, NULL) == 0);
    while (!blocked) sched_yield();
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = start_counter;

static void *nap(void *unused) {
    while (!stop) CHECK(usleep(1) == 0);
    return unused;
}

static char buffer[8];

// queue_read has the kernel pin the buffer, and then wait for something to read into it. It returns the ring, or -1
// if io_uring is not allowed.
static int queue_read(int from) {
    struct io_uring_params p = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &p);
    if (syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &(struct iovec){buffer, sizeof buffer}, 1) != 0) return -1;
    char *queue = mmap(NULL, p.sq_off.array + sizeof(unsigned), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    CHECK(queue != MAP_FAILED && entry != MAP_FAILED);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_READ_FIXED, .fd = from, .addr = (uintptr_t)buffer, .len = sizeof buffer};
    *(atomic_uint *)(queue + p.sq_off.tail) = 1;
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0L) == 1);
    return ring;
}

int main(void) {
    int ends[2];
    pthread_t napper;
    CHECK(pipe(ends) == 0 && pthread_create(&napper, NULL, nap, NULL) == 0);
    int ring = queue_read(ends[0]);

    begin();
    stop = 1;
    if (ring >= 0) {
        CHECK(write(ends[1], "x", 1) == 1);
        while (syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0L) != 0) CHECK(errno == EINTR);
        shmem_barrier_all();
        CHECK(buffer[0] == 'x' && shmem_char_g(buffer, next) == 'x');
    }
    pthread_join(napper, NULL);
    pthread_join(counter, NULL);
    return end();
}
