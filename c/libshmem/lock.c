// A lock is an MCS queue lock that lives in the program's own variable. Each PE's copy is that PE's queue node, and
// one PE's copy also holds the tail of the queue. So it needs only atomics, a waiter watches only its own memory, and
// PEs are served in the order of their arrival. All copies are zero again when nobody holds or wants the lock.
//
// Every step is a fetching atomic, which is complete on return and sequentially consistent.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "atomic.h"
#include "call.h"
#include "lock.h"
#include "order.h"
#include "wait.h"

// The fields of a node. PEs are stored plus one, so that 0 is nobody.
enum {
    PE_BITS = 15,
    TAIL = (1 << PE_BITS) - 1,
    SUCCESSOR = TAIL << PE_BITS,
    HELD = 1 << 2 * PE_BITS,
};
static const uint32_t IN_USE = 1U << 31; // by a thread of this PE, which keeps the others out

struct lock {
    struct call call;
    uint32_t *node;
    uint32_t *tail; // a word of its own in C's long; the node's in Fortran's INTEGER
    int home;       // the PE that holds the tail
};

static struct lock view(struct call call, void *address, size_t size) {
    size_t offset = locate_word(call, address, size, job.me).offset;
    uint32_t *words = address;
    return (struct lock){call, words, words + size / sizeof *words - 1, (int)(offset / size % (size_t)job.pes)};
}

static uint32_t apply(const struct lock *l, uint32_t *word, enum atomic_op op, uint32_t value, uint32_t compare, int pe) {
    return (uint32_t)atomic(l->call, word, (struct atomic){op, sizeof *word, value, compare}, true, pe);
}

static uint32_t on_node(const struct lock *l, enum atomic_op op, uint32_t bits, int pe) {
    return apply(l, l->node, op, bits, 0, pe);
}

// replace_tail does so if the tail is the expected one, and returns the tail that it found.
static uint32_t replace_tail(const struct lock *l, uint32_t expected, uint32_t tail) {
    for (uint32_t rest = 0;;) { // a guess at the word's other fields
        uint32_t found = apply(l, l->tail, ATOMIC_COMPARE_SWAP, rest | tail, rest | expected, l->home);
        if (found == (rest | expected) || (found & TAIL) != expected) return found & TAIL;
        rest = found & ~(uint32_t)TAIL;
    }
}

// enqueue makes the caller the tail, and returns the one before.
static uint32_t enqueue(const struct lock *l) {
    uint32_t me = (uint32_t)job.me + 1;
    if (l->tail != l->node) return apply(l, l->tail, ATOMIC_SWAP, me, 0, l->home);
    for (uint32_t expected = 0;;) {
        uint32_t found = replace_tail(l, expected, me);
        if (found == expected) return found;
        expected = found;
    }
}

struct node_wait {
    struct condition condition;
    const uint32_t *node;
    uint32_t field;
    bool until_set;
    int behind; // the PE that the caller waits for, or -1
};

static bool field_changed(struct condition *condition) {
    struct node_wait *w = (struct node_wait *)condition;
    return ((__atomic_load_n(w->node, __ATOMIC_ACQUIRE) & w->field) != 0) == w->until_set;
}

static void describe_wait(char *text, size_t size, const void *condition) {
    const struct node_wait *w = condition;
    if (w->behind == job.me)
        snprintf(text, size, ", which this PE already holds or waits for");
    else if (w->behind >= 0)
        snprintf(text, size, ", behind PE %d", w->behind);
}

static void await_field(const struct lock *l, uint32_t field, bool until_set, int behind) {
    struct node_wait w = {{field_changed}, l->node, field, until_set, behind};
    await(l->call, &w.condition, describe_wait);
}

static bool claim_node(const struct lock *l) { return !(on_node(l, ATOMIC_OR, IN_USE, job.me) & IN_USE); }
static void clear_node(const struct lock *l) { on_node(l, ATOMIC_AND, TAIL, job.me); }

// Every write to a PE wakes all its waiters. So of the threads that want one node, only one watches it. The others
// sleep on a mutex, which wakes one at a time.

struct queue {
    const uint32_t *node;
    pthread_mutex_t turn;
    int length;
    struct queue *next;
};

enum { BUCKETS = 251 };

static struct queue *queues[BUCKETS];
static pthread_mutex_t queues_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct queue **find_queue(const uint32_t *node) {
    struct queue **link = &queues[(uintptr_t)node % BUCKETS];
    while (*link && (*link)->node != node) link = &(*link)->next;
    return link;
}

static struct queue *join_queue(const struct lock *l) {
    pthread_mutex_lock(&queues_mutex);
    struct queue **link = find_queue(l->node);
    if (!*link) {
        *link = malloc(sizeof **link);
        if (!*link) fail(l->call, "no memory to wait for the lock");
        **link = (struct queue){.node = l->node, .turn = PTHREAD_MUTEX_INITIALIZER};
    }
    struct queue *queue = *link;
    queue->length++;
    pthread_mutex_unlock(&queues_mutex);
    return queue;
}

static void leave_queue(struct queue *queue) {
    pthread_mutex_lock(&queues_mutex);
    queue->length--;
    if (queue->length == 0) {
        *find_queue(queue->node) = queue->next;
        free(queue);
    }
    pthread_mutex_unlock(&queues_mutex);
}

static NOINLINE void await_node(const struct lock *l) {
    struct queue *queue = join_queue(l);
    pthread_mutex_lock(&queue->turn);
    while (!claim_node(l)) await_field(l, IN_USE, false, job.me);
    pthread_mutex_unlock(&queue->turn);
    leave_queue(queue);
}

void set_lock(struct call call, void *address, size_t size) {
    if (is_abandoning()) return;
    struct lock l = view(call, address, size);
    if (!claim_node(&l)) await_node(&l);
    int predecessor = (int)enqueue(&l) - 1;
    if (predecessor < 0) {
        on_node(&l, ATOMIC_OR, HELD, job.me);
        return;
    }
    if (predecessor >= job.pes || predecessor == job.me) fail(call, "the lock at %p was not set to 0 before use", address);
    on_node(&l, ATOMIC_OR, ((uint32_t)job.me + 1) << PE_BITS, predecessor);
    await_field(&l, HELD, true, predecessor);
}

bool try_lock(struct call call, void *address, size_t size) {
    struct lock l = view(call, address, size);
    if (claim_node(&l)) {
        if (replace_tail(&l, 0, (uint32_t)job.me + 1) == 0) {
            on_node(&l, ATOMIC_OR, HELD, job.me);
            return true;
        }
        clear_node(&l);
    }
    pause_polling(call);
    return false;
}

void clear_lock(struct call call, void *address, size_t size) {
    if (is_abandoning()) return;
    struct lock l = view(call, address, size);
    uint32_t node = on_node(&l, ATOMIC_LOAD, 0, job.me), me = (uint32_t)job.me + 1;
    if (!(node & HELD)) fail(call, "this PE does not hold the lock at %p", address);
    quiet(call);
    if (node & SUCCESSOR || replace_tail(&l, me, 0) != me) {
        await_field(&l, SUCCESSOR, true, -1); // it has taken the tail, and is about to say who it is
        uint32_t successor = (on_node(&l, ATOMIC_LOAD, 0, job.me) & SUCCESSOR) >> PE_BITS;
        on_node(&l, ATOMIC_OR, HELD, (int)successor - 1);
    }
    clear_node(&l);
}

DEFINE(void, shmem_set_lock, (long *lock)) { set_lock(CALL, lock, sizeof *lock); }
DEFINE(int, shmem_test_lock, (long *lock)) { return !try_lock(CALL, lock, sizeof *lock); }
DEFINE(void, shmem_clear_lock, (long *lock)) { clear_lock(CALL, lock, sizeof *lock); }
