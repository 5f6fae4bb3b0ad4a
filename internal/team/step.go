package team

import (
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
)

// Step blocks until all members have arrived in the same call. Their payloads can
// then be read until the next Step. If they are in different calls, the job ends.
func (t *Team) Step() {
	t.step(func() bool {
		t.group.Local.Arrive(t.call.tag)
		return t.group.Local.Wait(t.describe)
	})
}

// Barrier is Step for a call that seldom has payloads. A Kind must always use the
// same one of the two for its first step.
func (t *Team) Barrier() {
	t.step(func() bool { return t.group.Local.Barrier(t.call.tag, t.describe) })
}

// step takes a sync step, which is onOneNode if all members share memory.
func (t *Team) step(onOneNode func() bool) {
	inline.Outer(func() {
		observed := t.call.observed != nil
		if observed {
			t.recordArrival()
		}
		var agreed bool
		if t.group.Internode == nil {
			agreed = onOneNode()
		} else {
			agreed = t.group.Internode.Step(t.call.tag, t.describe)
		}
		if !agreed {
			t.job.FailMismatch(t.members, t.describeCall)
		}
		diag.NoteProgress()
		if observed {
			t.findStraggler()
		}
	})
}

// PayloadSize is the room in an inline payload. The rest holds the time of arrival.
const PayloadSize = groupsync.PayloadSize - 8

func arrival(payload *groupsync.Payload) *time.Duration {
	return mem.At[time.Duration](payload[PayloadSize:])
}

//go:noinline
func (t *Team) recordArrival() { *arrival(t.group.Local.NextPayload()) = host.Now() }

// findStraggler finds the member that arrived last at a call's first step.
func (t *Team) findStraggler() {
	if t.call.observed.Peer != profile.None {
		return
	}
	latest := time.Duration(0)
	for member := range t.size {
		if at := *arrival(t.group.Payload(member)); at > latest {
			t.call.observed.Peer, latest = t.WorldRank(member), at
		}
	}
}

// NextPayload returns the caller's payload for the next Step. It holds old bytes.
func (t *Team) NextPayload() []byte { return t.group.Local.NextPayload()[:PayloadSize] }

// Payload returns a member's payload from the last Step.
func (t *Team) Payload(member int) []byte { return t.group.Payload(member)[:PayloadSize] }

// Steps counts the team's sync steps, modulo 2³².
func (t *Team) Steps() uint32 { return t.group.Local.Steps() }

// Exchange is a Step with value as the caller's payload.
func Exchange[T any](t *Team, value T) {
	*mem.At[T](t.NextPayload()) = value
	t.Step()
}

// PayloadOf returns what a member passed to the last Exchange.
func PayloadOf[T any](t *Team, member int) *T { return mem.At[T](t.Payload(member)) }
