package team

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"sync/atomic"
)

// This file has what package dist needs from a team for its mailboxes.

// Router is the state of a team's mailboxes. Its type belongs to package dist.
type Router interface {
	// Undrained describes the items that await the caller's next Drain, or returns nil.
	Undrained() error
	// Close is called once, when the team is freed or the job ends. It must not block.
	Close()
}

// DrainKind is the one collective call that a member with undrained items may make.
var DrainKind = NewKind("dist.Drain")

// SetUndrained says whether the caller has items that await its next Drain. In any
// other collective of the team it would handle none, so the call would hang, or
// return and leave the program to read results that are incomplete.
func (t *Team) SetUndrained(undrained bool) {
	if t.undrained.Load() != undrained { // a load costs far less than a store
		t.undrained.Store(undrained)
	}
}

// checkMailboxes panics if the state of the mailboxes forbids a collective call.
//
//go:noinline
func (t *Team) checkMailboxes(kind *Kind) {
	if handling.Load() != 0 {
		refuseInHandler(kind)
	}
	if t.undrained.Load() && kind != DrainKind {
		panic(fmt.Sprintf("pgas: %s: %v; call dist.Drain before any other collective of the team", kind.name, t.Router.Undrained()))
	}
}

// closeRouter leaves any loss for the end of the job to report. Free may be deferred,
// and to fail here would hide the error that the program is returning.
func (t *Team) closeRouter() {
	if t.Router == nil {
		return
	}
	t.giveUpItems()
	t.Router.Close()
	t.Router = nil
}

func (t *Team) giveUpItems() {
	t.SetUndrained(false)
	t.registry.mu.Lock()
	defer t.registry.mu.Unlock()
	t.registry.lost = cmp.Or(t.registry.lost, t.Router.Undrained())
}

// GiveUpItems is the first step of the last Finalize. It returns an error if any team,
// live or freed, has items that no Drain has covered.
func (r *Registry) GiveUpItems() error {
	for _, t := range r.live.Range {
		if t := t.(*Team); t.Router != nil {
			t.giveUpItems()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lost != nil {
		return fmt.Errorf("%w; call dist.Drain before the team is freed or the job ends", r.lost)
	}
	return nil
}

// CloseRouters ends the mailboxes of every team, while messages still work.
func (r *Registry) CloseRouters() {
	for _, t := range r.live.Range {
		t.(*Team).closeRouter()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = nil // GiveUpItems has returned it, and the next Init starts afresh
}

// handling counts the goroutines that are inside RunHandlers.
var handling atomic.Int32

// RunHandlers calls run, in which a collective call on any team panics. Mailbox
// handlers run at different times on different PEs, so such a call could only hang.
//
//go:noinline
func RunHandlers(run func()) {
	handling.Add(1)
	defer handling.Add(-1)
	run()
}

// refuseInHandler panics if the calling goroutine is inside RunHandlers. Other
// goroutines may run collectives meanwhile, and only the stack tells them apart.
func refuseInHandler(kind *Kind) {
	stack := make([]uintptr, 64)
	depth := runtime.Callers(0, stack)
	for depth == len(stack) {
		stack = make([]uintptr, 2*depth)
		depth = runtime.Callers(0, stack)
	}
	entry := reflect.ValueOf(RunHandlers).Pointer()
	for _, pc := range stack[:depth] {
		if f := runtime.FuncForPC(pc - 1); f != nil && f.Entry() == entry {
			panic("pgas: " + kind.name + ": a mailbox's handler may not make a collective call; make it after Drain")
		}
	}
}

// StepUnrecorded is Step for a goroutine of the library's own. It makes no wait record,
// which would show the PE as blocked while its program is at work.
func (t *Team) StepUnrecorded() {
	recorded := t.describe
	t.describe = nil
	t.Step()
	t.describe = recorded
}

// SetWaitLabel makes label describe the waits for this team's messages in the stall
// report. It is for a private team, whose messages mean nothing to the user.
func (t *Team) SetWaitLabel(label func() string) { t.waitLabel = label }

// WaitLabel returns the team's description of a wait for a message, or else plain.
func (t *Team) WaitLabel(plain string) string {
	if t.waitLabel != nil {
		return t.waitLabel()
	}
	return plain
}
