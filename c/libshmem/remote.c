// Operations on PEs of other nodes. Writes of a word go into a ring that Go empties, since a call into Go costs many
// times as much. rma.Stream has the protocol, and the argument for it.
#include "call.h"
#include "remote.h"

// append returns false if the ring is full or closed. The same operation made through Go then reopens it.
static bool append(int pe, size_t offset, uint64_t code, uint64_t value) {
    struct stream *s = job.network.stream;
    uint64_t tail = __atomic_load_n(&s->tail, __ATOMIC_RELAXED);
    do {
        if (tail >= __atomic_load_n(&s->limit, __ATOMIC_ACQUIRE)) return false; // after which the slot is free
    } while (!__atomic_compare_exchange_n(&s->tail, &tail, tail + 1, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    const struct route *route = &job.network.routes[pe];
    struct slot *slot = &s->slots[tail % STREAM_SLOTS];
    slot->value = value;
    slot->notify = route->notify;
    slot->pe = (uint64_t)pe;
    __atomic_store_n(&slot->head, code + route->at + (offset << OFFSET_SHIFT), __ATOMIC_RELEASE);
    return true;
}

void put_remote(struct call call, size_t offset, const void *source, size_t size, int pe, bool nbi) {
    if (size <= sizeof(uint64_t)) {
        uint64_t value = 0;
        copy(&value, source, size); // first, so that a fault leaves no slot unfinished
        if (LIKELY(append(pe, offset, job.network.store_codes[size], value))) return;
    }
    enter(call, NULL, NULL);
    go_put(pe, offset, (uintptr_t)source, size, nbi);
}

void update_remote(struct call call, size_t offset, struct atomic a, int pe) {
    if (LIKELY(append(pe, offset, job.network.update_codes[a.op][a.size == 8], a.value))) return;
    enter(call, NULL, NULL);
    go_update(pe, offset, a);
}

// The ring keeps its order, so only long transfers and a simulation leave a fence anything to do.
void fence_remote(struct call call) {
    if (LIKELY(__atomic_load_n(&job.network.stream->fence_work, __ATOMIC_SEQ_CST) == 0)) return;
    enter(call, NULL, NULL);
    go_fence();
}
