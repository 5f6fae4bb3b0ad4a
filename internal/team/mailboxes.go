package team

import (
	"reflect"
	"runtime"
	"sync/atomic"
)

// This file has what package dist needs from a team for its mailboxes.

// Router is the state of a team's mailboxes. Its type belongs to package dist.
type Router interface {
	// Close is called once, when the team is freed or the job ends. It must not block.
	Close()
}

func (t *Team) closeRouter() {
	if t.Router != nil {
		t.Router.Close()
		t.Router = nil
	}
}

// CloseRouters ends the mailboxes of every team, while messages still work.
func (r *Registry) CloseRouters() {
	for _, t := range r.live.Range {
		t.(*Team).closeRouter()
	}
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

func (t *Team) checkMailboxes(kind *Kind) { refuseInHandler(kind) }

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
