// The Go structures that C works on in place. Each is explained where Go declares it, and TestCLayout holds the two
// declarations to one layout.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Package park

enum { SLEEPING = 1 };

struct eventcount {
    uint32_t has_waiters, futex;
};

struct plan {
    int64_t polls, polls_if_alone, expires;
    int64_t core, share;
    const int32_t *counted_on, *load;
    int64_t spin_for, most_awaited;
    int64_t yield_for, slow_yield;
    int64_t turn, spin_after_turn;
    int64_t turns, nap_for, spin_before_nap;
};

// Package groupsync

enum algorithm { CENTRAL, DISSEMINATION };
enum { COUNT_BITS = 16, PAYLOAD_SIZE = 504 };

struct flags {
    struct {
        uint64_t flag;
        unsigned char payload[PAYLOAD_SIZE];
    } first[2];
    uint64_t later[96];
    uint64_t counters[2];
    uint64_t widths[2], padding[12];
    struct eventcount event;
    uint64_t more_padding[15], claims[16];
};

struct partner {
    struct flags *owner;
    uint64_t *flag, *set_first;
};

#define SLICE(T) struct { T *at; int64_t length, capacity; }

struct group {
    int64_t algorithm, rank;
    struct flags *own;
    SLICE(struct flags *) members;
    bool is_pair, counted;
    uint32_t step;
    uint64_t claims;
    SLICE(struct partner) partners[2];
    uint64_t signals[2], expected[2];
};

// Package team

enum activity { IDLE, ACTIVE, ACTIVE_IN_C };
enum { FIRST_OPERATOR = 1 }; // the Note of a sum, which the others follow in the order of enum reduction_op

// Package rma

enum { STREAM_SLOTS = 1024, OFFSET_SHIFT = 16 };

struct stream {
    uint64_t tail, limit, fence_work, padding[5];
    struct slot {
        uint64_t head, value, notify, pe;
    } slots[STREAM_SLOTS];
};
