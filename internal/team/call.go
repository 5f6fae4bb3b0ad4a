package team

import (
	"fmt"
	"strings"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/profile"
)

// Kind is a collective operation.
type Kind struct {
	name string
	args []string
	hash uint64
}

// NewKind names an operation, and those of its arguments that members must agree on.
func NewKind(name string, args ...string) *Kind {
	return &Kind{name, args, MixText(0, name)}
}

// Args holds the arguments that a Kind names, and then any that reports do not show.
type Args struct{ A, B, C int }

// Activity says whether a team is in a call.
type Activity uint8

// The activities.
const (
	Idle Activity = iota
	Active
	ActiveInC // of which Go knows no more: see Share
)

// call is the collective call that a team is in, or was last.
type call struct {
	kind   *Kind
	typ    *handle.Type
	args   Args
	bytes  int
	detail fmt.Stringer

	activity Activity
	tag      uint32        // a hash of kind, typ and args, which members compare
	observed *profile.Call // or nil if nobody observes; its Peer is the PE that entered last
}

// Begin starts a collective call, which consists of sync steps and ends with End.
// Members must agree on the kind, the type (which may be nil) and the arguments.
func (t *Team) Begin(kind *Kind, typ *handle.Type, args Args, bytes int) {
	inline.Outer(func() {
		if handling.Load() != 0 || t.undrained.Load() {
			t.checkMailboxes(kind)
		}
		c := &t.call
		if c.activity != Idle {
			panic(t.stillBusy(kind))
		}
		// Loops repeat a call, and comparing costs less than storing.
		if c.kind != kind || c.typ != typ || c.args != args || c.bytes != bytes {
			c.change(kind, typ, args, bytes)
		}
		c.activity = Active
		if profile.Observed() {
			t.observe()
		}
	})
}

func (c *call) change(kind *Kind, typ *handle.Type, args Args, bytes int) {
	// The products are independent, so they take one multiplication's time.
	hash := kind.hash + uint64(args.A)*0xbf58476d1ce4e5b9 + uint64(args.B)*0x94d049bb133111eb + uint64(args.C)*0xd6e8feb86659fd93
	if typ != nil {
		hash += typ.Hash
	}
	c.kind, c.typ, c.args, c.bytes, c.detail, c.tag = kind, typ, args, bytes, nil, uint32(hash>>32^hash)
}

//go:noinline
func (t *Team) stillBusy(kind *Kind) string {
	current := "another call"
	if t.call.activity == Active {
		current = t.call.kind.name
	}
	return fmt.Sprintf("pgas: %s: the team is still in %s; one goroutine at a time may run a team's collectives", kind.name, current)
}

// Detail adds to how reports show the call that has begun.
func (t *Team) Detail(detail fmt.Stringer) { t.call.detail = detail }

// Suspend keeps the call that has begun out of the profile's waiting time, until resume is called.
func (t *Team) Suspend() (resume func()) { return t.call.observed.Suspend() }

// End ends the call.
func (t *Team) End() {
	t.call.activity = Idle
	if t.call.observed != nil {
		t.emit()
	}
}

//go:noinline
func (t *Team) observe() { t.call.observed = profile.Begin(t.call.kind.name) }

func (t *Team) emit() {
	call := t.call.observed
	t.call.observed = nil
	call.Team, call.Bytes = t.id, t.call.bytes
	call.Finish()
}

func (t *Team) describeCall() string {
	c := t.call
	text := c.kind.name
	if c.typ != nil {
		text += "[" + c.typ.Name + "]"
	}
	var args []string
	for i, name := range c.kind.args {
		args = append(args, fmt.Sprint(name, " ", []int{c.args.A, c.args.B, c.args.C}[i]))
	}
	if c.detail != nil {
		args = append(args, c.detail.String())
	}
	if args != nil {
		text += "(" + strings.Join(args, ", ") + ")"
	}
	if t.members != nil {
		text += " on " + t.String()
	}
	return text
}
