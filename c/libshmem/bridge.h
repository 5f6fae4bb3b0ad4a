// All that the C and the Go halves of the library know of each other.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared.h"

// A PE's segment is its heap, at offset 0, and above that its copy of the program's statics.
// An offset means the same in every segment.
struct peer {
    char *segment;                 // NULL on another node
    uint32_t *has_waiters, *futex; // the eventcount of all waits on that PE's memory
};

// What C needs to follow a plan.
struct waits {
    int64_t clock_offset;         // of host.Now from monotonic_time
    const int64_t *backoff_until; // no PE may yield before this time
    uint32_t *progressed;         // see diag.NoteProgress
};

// Two words in a PE's segment, by which shmem_global_exit has it flush its output.
struct exit_words {
    uint32_t *wakeups; // a futex
    uint64_t *flushed;
};

// What Go tells C at start-up.
struct layout {
    int me, pes;
    struct peer *peers;
    size_t statics_offset; // in a segment
    bool distributed, oversubscribed;
    struct waits waits;
    int sockets; // about how many the PE may come to hold
    struct exit_words exit_words;
};

// The place in the program that called the library.
struct call {
    const char *routine;
    const void *site; // the return address
};

struct call current_call(void); // of this thread; zero on Go's own threads
void describe_current_call(char *text, size_t size);

// The executable or shared library that holds an address.
struct object {
    const char *path; // empty for the executable; NULL if there is none
    uintptr_t base;
};

struct object object_at(uintptr_t address);

// Starting and ending.

enum {
    HANDLER_STACK = 8 << 20, // the room for a signal handler that interrupts the library
    EXIT_SECONDS = 10,       // how long shmem_global_exit waits for its own exit handlers, and then for other PEs
};

void hide_from_valgrind(void *memory, size_t size);
void go_grow_stack(void);
void go_read_environment(char **environ);
void go_reserve_place(void);
void go_claim_place(bool keep_for_mpi);
void go_start(struct layout *layout, int statics_file, size_t statics_size);
void go_finish(void);
void flush_idle_files(void); // waits for no lock
void go_record_exit(int status);
void go_flush_job(void);
void go_exit(int status);
void go_fail(char *reason);

// The heap. Blocks are named by their offsets.

enum { NO_BLOCK = -1 };

ptrdiff_t go_allocate(size_t size, size_t alignment, bool zeroed);
ptrdiff_t go_reallocate(ptrdiff_t block, size_t size);
void go_free(ptrdiff_t block);
ptrdiff_t go_block_around(ptrdiff_t offset);

// PEs on other nodes.

enum atomic_op { ATOMIC_LOAD, ATOMIC_SWAP, ATOMIC_COMPARE_SWAP, ATOMIC_ADD, ATOMIC_AND, ATOMIC_OR, ATOMIC_XOR };

// What C needs to fill a slot.
struct network {
    struct stream *stream;
    struct route {
        uint64_t at, notify;
    } *routes;                                // by PE
    uint64_t store_codes[9];                  // by size
    uint64_t update_codes[ATOMIC_XOR + 1][2]; // by operation, for 4 and for 8 bytes
};

void go_describe_network(struct network *network);

struct atomic {
    enum atomic_op op;
    unsigned size; // 4 or 8
    uint64_t value, compare;
};

void go_put(int pe, size_t offset, uintptr_t source, size_t size, bool nbi);
void go_get(int pe, size_t offset, uintptr_t dest, size_t size, bool nbi);
void go_put_signal(int pe, size_t offset, uintptr_t source, size_t size, size_t signal_offset, struct atomic signal);
void go_update(int pe, size_t offset, struct atomic atomic);
uint64_t go_fetch(int pe, size_t offset, struct atomic atomic);
void go_fetch_nbi(int pe, size_t offset, struct atomic atomic, uintptr_t dest);
void go_fence(void);
void go_quiet(void);
void go_quiet_on(int pe);
void go_poll(void);

// Waiting.

struct condition {
    bool (*holds)(struct condition *);
};

bool condition_holds(uintptr_t address); // of a struct condition; cgo would check a pointer at every poll
int64_t monotonic_time(void); // in nanoseconds
void go_wake(int pe);

// Each of these renews a plan.
void go_wait(struct condition *condition, struct plan *plan);
void go_note_slow_yield(int64_t began, int64_t ended, int64_t yields_before);
void go_note_silent_write(struct plan *plan);

// Teams. Both halves keep a table of them, under the same slots.

enum { ACTIVE_SET, WORLD_SLOT, SHARED_SLOT, FIRST_SPLIT_SLOT, TEAM_SLOTS = 1 << 16 };

// Each returns false if the arguments are invalid or there is no room. A PE that is no member leaves its slot empty.
bool go_split_strided(int parent, int start, int stride, int size, int slot);
bool go_split_2d(int parent, int width, int row_slot, int column_slot);
int go_members(int slot, int *pes); // lists their world ranks, and returns how many there are
void go_free_team(int slot);

// What C needs to take a team's sync steps. It lasts as long as the team.
struct steps {
    struct group *group; // NULL if Go must take them all
    uint8_t *activity;   // an enum activity
};

void go_share_team(int slot, struct steps *steps);
void go_share_active_set(int start, int stride, int members, struct steps *steps);

// Collectives.

enum collective_kind { BARRIER, SYNC, BROADCAST, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS, REDUCE, INSCAN, EXSCAN };
enum reduction_op { OP_SUM, OP_PROD, OP_MIN, OP_MAX, OP_AND, OP_OR, OP_XOR };
enum number { SIGNED, UNSIGNED, FLOATING, COMPLEX, LONG_DOUBLE, QUADRUPLE };

struct collective {
    enum collective_kind kind;
    int slot;
    int start, stride, members; // start and stride only if the slot is ACTIVE_SET
    int root;
    enum reduction_op op;
    enum number number;
    uintptr_t dest, source;
    size_t dest_size, source_size; // in bytes
    size_t nelems, size;           // size is that of an element
    ptrdiff_t dst, sst;
};

// Returns the call's tag, and renews the plan unless that is NULL.
uint32_t go_collective(struct collective *collective, struct plan *plan);

// Returns where Go should find a buffer of a collective, or ends the job if it is none.
uintptr_t collective_buffer(uintptr_t address, size_t size);

// The operators on the types that Go lacks.
void combine_wide(enum number number, enum reduction_op op, void *dest, void *a, void *b, size_t nelems);
