// What the library's C files share. The data path is here, inline: a check of the PE and of the range, then a load or
// a store. Whatever that cannot do goes to a function that is not inlined, which calls Go or reports the misuse.
#pragma once

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "api.h"
#include "bridge.h"

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline)) // for what hundreds of routines call
#define COLD __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// DEFINE starts the definition of a routine. It is defined under its profiling name, of which the plain name is a weak
// alias, so that a tool can define that itself.
#define DEFINE(result, name, parameters)                                                                               \
    EXPORT result p##name parameters;                                                                                  \
    EXPORT result name parameters __attribute__((weak, alias("p" #name)));                                             \
    result p##name parameters

#define ROUTINE(result, name, parameters, ...) DEFINE(result, name, parameters) { __VA_ARGS__; }

// CALL is the call of the routine that it stands in. It costs nothing until it is passed to a slow path.
#define CALL ((struct call){&__func__[1], __builtin_return_address(0)})

// A range of symmetric addresses, and its offset in each segment.
struct range {
    uintptr_t start;
    size_t size, offset;
};

enum { MAX_STATIC_RANGES = 8 };

extern struct job {
    int pes; // 0 unless the library is initialised, so that the check of a PE covers that too
    int me;
    struct peer *peers;
    struct range heap; // as far as it was ever allocated
    struct range statics[MAX_STATIC_RANGES];
    int spin_polls; // how often a wait looks before it goes to Go
    bool distributed, oversubscribed;
    bool finalized, exiting, forked, dlopened;
    struct network network; // if distributed
} job;

// thread.c: entering Go

// A describer writes the arguments of a call for a report, given what was passed to enter.
typedef void describer(char *text, size_t size, const void *request);

extern THREAD_LOCAL struct thread {
    struct call call;
    describer *describe;
    const void *request;
    enum { NEVER_IN_GO, OUTSIDE_GO, IN_GO } place;
    bool abandoning;
} this_thread;

COLD void prepare_thread(struct call call);

// The fences are for signal handlers, which look at place.
INLINE char enter_go(struct call call, describer *describe, const void *request) {
    if (!LIKELY(this_thread.place == OUTSIDE_GO)) prepare_thread(call);
    this_thread.call = call;
    this_thread.describe = describe;
    this_thread.request = request;
    this_thread.place = IN_GO;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return 0;
}

INLINE void leave_go(const char *entered) {
    (void)entered;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.place = OUTSIDE_GO;
}

// enter precedes every call into Go, and lasts to the end of its block. Two cannot nest.
#define enter(...) __attribute__((cleanup(leave_go), unused)) const char entered = enter_go(__VA_ARGS__)

// Programs end from signal handlers, on a time-out for instance. The signal may have interrupted Go, which a thread
// cannot enter twice, so then run_outside_go has a new thread call the function.
void run_outside_go(void *(*function)(void *), void *argument);

void block_signals(sigset_t *old);

// call.c: reports

COLD _Noreturn __attribute__((format(printf, 2, 3))) void fail(struct call call, const char *format, ...);
COLD _Noreturn void fail_uninitialised(struct call call);

INLINE void require_job(struct call call) {
    if (!LIKELY(job.pes)) fail_uninitialised(call);
}

// is_abandoning is true in the exit handlers and destructors of a PE that no other will meet again: see exit.c.
INLINE bool is_abandoning(void) { return !LIKELY(!this_thread.abandoning); }

// They may also run after shmem_finalize, or in a child of fork. What they would release is then left alone.
INLINE bool is_past_cleanup(void) { return is_abandoning() || job.forked || (job.exiting && !job.pes); }

// life.c

void initialise(struct call call);
void initialise_once(struct call call);
void finalize(struct call call);
void finish(struct call call); // leaves the job, however often it was joined
int my_pe(struct call call);
int n_pes(struct call call);
bool pe_accessible(struct call call, int pe);

// exit.c

void hook_exit(void);                                           // as the library is loaded
void watch_for_exit(struct call call, struct exit_words words); // at the first shmem_init
_Noreturn void exit_job(struct call call, int status);
_Noreturn void skip_exit_handler(void); // for one that cannot go on

// process.c

void claim_place(void);
void refuse_shared_pmi(void);
rlim_t allow_files(rlim_t count); // sets the soft limit, and returns the old one

// valgrind.c

void quieten_valgrind(void);
void leave_valgrind(void);
void show_to_valgrind(void *memory, size_t size);

// hold.c: between these two no other thread runs, and the caller may make only raw system calls

void hold_threads(void);
void release_threads(void);

// statics.c

size_t find_statics(void); // fills job.statics, and returns their size
bool is_constant(const void *address, size_t size);

// memory.c: addresses, and the heap

// bytes saturates, so that a count that overflows fails the check of its range.
INLINE size_t bytes(size_t nelems, size_t size) {
    size_t product;
    return __builtin_mul_overflow(nelems, size, &product) ? SIZE_MAX : product;
}

INLINE bool within(const struct range *range, const void *address, size_t size) {
    size_t at = (uintptr_t)address - range->start, limit = __atomic_load_n(&range->size, __ATOMIC_RELAXED);
    return at < limit && size <= limit - at;
}

// reach finds a PE's copy of a range. It gives up on anything unusual, which locate then looks into.
INLINE bool reach(const void *address, size_t size, int pe, void **copy) {
    if (!LIKELY((unsigned)pe < (unsigned)job.pes)) return false;
    char *segment = job.peers[pe].segment;
    if (!LIKELY(segment)) return false;
    if (LIKELY(within(&job.heap, address, size))) {
        *copy = segment + ((uintptr_t)address - job.heap.start);
        return true;
    }
    if (LIKELY(within(&job.statics[0], address, size))) {
        *copy = segment + job.statics[0].offset + ((uintptr_t)address - job.statics[0].start);
        return true;
    }
    return false;
}

// reach_remote is to another node what reach is to this one. It finds the range's offset.
INLINE bool reach_remote(const void *address, size_t size, int pe, size_t *offset) {
    if ((unsigned)pe >= (unsigned)job.pes || job.peers[pe].segment) return false;
    const struct range *range = within(&job.heap, address, size) ? &job.heap : &job.statics[0];
    *offset = range->offset + ((uintptr_t)address - range->start);
    return within(range, address, size);
}

struct target {
    char *copy; // NULL on another node
    size_t offset;
};

void check_pe(struct call call, int pe);
struct target locate(struct call call, const void *address, size_t size, int pe);
struct target locate_word(struct call call, const void *address, size_t size, int pe); // also checks the alignment
bool addr_accessible(struct call call, const void *address, int pe);
void *pointer_to(struct call call, const void *address, int pe);
void *allocate(struct call call, size_t size, size_t alignment, bool zeroed);
void *reallocate(struct call call, void *block, size_t size);
void release(struct call call, void *block);

// rma.c

// copy moves a word as one, so that a waiter never sees half of it.
INLINE void copy(void *dest, const void *source, size_t size) {
    switch (size) {
    case 8: memmove(dest, source, 8); break;
    case 4: memmove(dest, source, 4); break;
    case 2: memmove(dest, source, 2); break;
    default: memmove(dest, source, size);
    }
}

COLD void wake(struct call call, int pe);

// notify follows a write to a PE on this node. After a plain store the processor may look too soon, which is why
// sleepers also keep a timer.
INLINE void notify(struct call call, int pe) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!LIKELY(__atomic_load_n(job.peers[pe].has_waiters, __ATOMIC_SEQ_CST) == 0)) wake(call, pe);
}

struct strides {
    ptrdiff_t dest, source; // these three count elements
    size_t block;
    size_t blocks, size;
};

void put(struct call call, void *dest, const void *source, size_t size, int pe);
void get(struct call call, void *dest, const void *source, size_t size, int pe);
void put_nbi(struct call call, void *dest, const void *source, size_t size, int pe);
void get_nbi(struct call call, void *dest, const void *source, size_t size, int pe);
void put_strided(struct call call, void *dest, const void *source, struct strides strides, int pe);
void get_strided(struct call call, void *dest, const void *source, struct strides strides, int pe);
void fence(struct call call);
void quiet(struct call call);

// remote.c: the PE is on another node, and the range has been checked

void put_remote(struct call call, size_t offset, const void *source, size_t size, int pe, bool nbi);
void update_remote(struct call call, size_t offset, struct atomic a, int pe);
void fence_remote(struct call call);

// atomic.c

#define APPLY_ATOMIC(W, word, a)                                                                                       \
    switch ((a).op) {                                                                                                  \
    case ATOMIC_LOAD: return __atomic_load_n((W *)(word), __ATOMIC_SEQ_CST);                                           \
    case ATOMIC_SWAP: return __atomic_exchange_n((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                         \
    case ATOMIC_ADD: return __atomic_fetch_add((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                           \
    case ATOMIC_AND: return __atomic_fetch_and((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                           \
    case ATOMIC_OR: return __atomic_fetch_or((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                             \
    case ATOMIC_XOR: return __atomic_fetch_xor((W *)(word), (W)(a).value, __ATOMIC_SEQ_CST);                           \
    default: return __sync_val_compare_and_swap((W *)(word), (W)(a).compare, (W)(a).value);                            \
    }

INLINE uint64_t apply_atomic(void *word, struct atomic a) {
    if (a.size == 4) APPLY_ATOMIC(uint32_t, word, a)
    APPLY_ATOMIC(uint64_t, word, a)
}

uint64_t atomic_slowly(struct call call, const void *address, int pe, bool fetches, enum atomic_op op, unsigned size,
                       uint64_t value, uint64_t compare);

// atomic carries out an operation, and returns the bits of the old value if it fetches.
INLINE uint64_t atomic(struct call call, const void *address, struct atomic a, bool fetches, int pe) {
    void *word;
    if (!LIKELY((uintptr_t)address % a.size == 0 && reach(address, a.size, pe, &word)))
        return atomic_slowly(call, address, pe, fetches, a.op, a.size, a.value, a.compare);
    uint64_t old = apply_atomic(word, a);
    if (a.op != ATOMIC_LOAD) notify(call, pe);
    return old;
}

void fetch_nbi_slowly(struct call call, void *fetch, const void *address, int pe, enum atomic_op op, unsigned size,
                      uint64_t value, uint64_t compare);

INLINE void store_bits(void *dest, uint64_t bits, unsigned size) {
    if (size == 4)
        memcpy(dest, &(uint32_t){(uint32_t)bits}, 4);
    else
        memcpy(dest, &bits, 8);
}

// fetch_nbi is atomic, except that the old value may come as late as the next quiet.
INLINE void fetch_nbi(struct call call, void *fetch, const void *address, struct atomic a, int pe) {
    void *word;
    if (!LIKELY((uintptr_t)address % a.size == 0 && reach(address, a.size, pe, &word))) {
        fetch_nbi_slowly(call, fetch, address, pe, a.op, a.size, a.value, a.compare);
        return;
    }
    store_bits(fetch, apply_atomic(word, a), a.size);
    if (a.op != ATOMIC_LOAD) notify(call, pe);
}

#define PUN(T) union { T value; uint32_t narrow; uint64_t wide; }
#define TO_BITS(T, x) (sizeof(T) == 4 ? (PUN(T)){.value = (x)}.narrow : (PUN(T)){.value = (x)}.wide)
#define FROM_BITS(T, bits)                                                                                             \
    __builtin_choose_expr(sizeof(T) == 4, (PUN(T)){.narrow = (uint32_t)(bits)}.value, (PUN(T)){.wide = (bits)}.value)

#define UPDATE(T, op, dest, x, pe) atomic(CALL, dest, (struct atomic){op, sizeof(T), TO_BITS(T, x), 0}, false, pe)
#define FETCH(T, op, dest, x, compare, pe)                                                                             \
    FROM_BITS(T, atomic(CALL, dest, (struct atomic){op, sizeof(T), TO_BITS(T, x), TO_BITS(T, compare)}, true, pe))
#define FETCH_NBI(T, op, dest, x, compare, pe)                                                                         \
    fetch_nbi(CALL, fetch, dest, (struct atomic){op, sizeof(T), TO_BITS(T, x), TO_BITS(T, compare)}, pe)

// wait.c

struct integer {
    unsigned char size;
    bool is_signed;
};

#define IS_SIGNED(T) ((T)-1 < (T)1)
#define INTEGER(T) ((struct integer){sizeof(T), IS_SIGNED(T)})

// Values are extended to 64 bits by their own signedness.
uint64_t wait_until(struct call call, const void *ivar, struct integer type, int cmp, uint64_t value);

// await blocks until a condition on the caller's own memory holds. The describer is passed the condition.
void await(struct call call, struct condition *condition, describer *describe);

// pause_polling follows a test that failed, since the program may be calling it in a loop.
void pause_polling(struct call call);

// lock.c: the lock has size bytes

void set_lock(struct call call, void *lock, size_t size);
bool try_lock(struct call call, void *lock, size_t size);
void clear_lock(struct call call, void *lock, size_t size);

// team.c

struct team {
    int *pes; // world ranks, ascending or descending; NULL if the slot holds no team
    int size, me;
    int num_contexts;
    uint16_t generation;
    bool taken;
};

void add_predefined_teams(void);
void remove_teams(void);
int slot_of(struct call call, shmem_team_t team);
const struct team *team_in(int slot);
int team_pe_in_world(struct call call, shmem_ctx_t ctx, int pe);

// world_pe returns the world rank of the PE that has the given rank in a context's team.
INLINE int world_pe(struct call call, shmem_ctx_t ctx, int pe) {
    return LIKELY((uint32_t)(uintptr_t)ctx == WORLD_SLOT) ? pe : team_pe_in_world(call, ctx, pe);
}

// collective.c

#define COLLECTIVE(which, count, element_size, ...)                                                                    \
    &(struct collective){.kind = which, .dest = (uintptr_t)dest, .source = (uintptr_t)source, .nelems = count,         \
                         .size = element_size, __VA_ARGS__}

void barrier_all(struct call call);
void on_active_set(struct call call, int start, int log_stride, int members, struct collective *collective);
