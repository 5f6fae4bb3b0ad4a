// Package profile records a PE's calls in a journal, and makes the job's profile and trace
// from all the journals. They lie in shared memory, and so outlive a PE that is killed.
package profile

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/inline"
)

// None is the Team or Peer of an event that has none.
const None = -1

// Event describes a call.
type Event struct {
	Kind       string
	Team       int // a team's ID
	Peer       int // a world rank
	Bytes      int
	Start, End time.Duration // by host.Now
}

// observers are those who are told of calls.
type observers struct {
	recorder *Recorder // or nil
	funcs    []func(Event)
}

var observing atomic.Pointer[observers] // nil if nobody does

// Observe has a recorder, which may be nil, and some functions told of every call until
// stop is called. With neither, a blocking call pays one load and a few untaken branches.
func Observe(recorder *Recorder, funcs []func(Event)) (stop func()) {
	if recorder == nil && len(funcs) == 0 {
		return func() {}
	}
	observing.Store(&observers{recorder, funcs})
	stopSampling := func() {}
	if recorder != nil {
		stopSampling = recorder.startSampling()
	}
	return func() {
		observing.Store(nil)
		stopSampling()
	}
}

// Observed reports whether anybody observes.
func Observed() bool { return observing.Load() != nil }

func (o *observers) tell(e Event) {
	for _, observer := range o.funcs {
		observer(e)
	}
}

// Call is a call that may wait for other PEs, and has not returned.
type Call struct {
	Event // its Team, Peer and Bytes may be filled in until End

	// Awaited is the PE whose action ended the wait, if that is known and is not Peer.
	Awaited int

	observers *observers
	span      span
}

// Begin returns a call that begins now, or nil if nobody observes.
func Begin(kind string) (call *Call) {
	inline.Inner(func() {
		if o := observing.Load(); o != nil {
			call = o.begin(kind)
		}
	})
	return call
}

func (o *observers) begin(kind string) *Call {
	c := &Call{Event: Event{Kind: kind, Team: None, Peer: None}, Awaited: None, observers: o}
	if o.recorder != nil {
		c.span = o.recorder.beginCall(kind)
		c.Start = c.span.start
	} else {
		c.Start = host.Now()
	}
	return c
}

// BeginNetworkWait is Begin for the part of a one-sided call that waits for the network. Only
// the recorder is told of it, so that an observer may make such calls.
func BeginNetworkWait() *Call {
	o := observing.Load()
	if o == nil || o.recorder == nil {
		return nil
	}
	const kind = "wait for the network"
	s, counts := o.recorder.beginWait(kind)
	if !counts {
		return nil
	}
	return &Call{Event{Kind: kind, Team: None, Peer: None, Start: s.start}, None, &observers{recorder: o.recorder}, s}
}

// Suspend stops the call from counting as waiting until resume is called, while it runs
// the program's own code. Calls within it count as usual. It does nothing on nil.
func (c *Call) Suspend() (resume func()) {
	if c == nil || c.observers.recorder == nil {
		return func() {}
	}
	r := c.observers.recorder
	r.addCalls(-1)
	return func() { r.addCalls(1) }
}

// Finish reports that the call returns. It does nothing on nil.
func (c *Call) Finish() {
	if c != nil {
		c.finish()
	}
}

func (c *Call) finish() {
	c.End = host.Now()
	if c.Awaited == None {
		c.Awaited = c.Peer
	}
	if r := c.observers.recorder; r != nil {
		r.endCall(c)
	}
	c.observers.tell(c.Event)
}

// Start returns the start of an event for Emit, or 0 if nobody observes.
func Start() (start time.Duration) {
	inline.Inner(func() {
		if Observed() {
			start = host.Now()
		}
	})
	return start
}

// Emit reports an event that ends now, unless its Start is 0. Unlike a Call it is the
// PE's own work, such as a copy or a file access, and so does not count as waiting.
func Emit(e Event) {
	o := observing.Load()
	if e.Start == 0 || o == nil {
		return
	}
	e.End = host.Now()
	if o.recorder != nil {
		o.recorder.addWork(e)
	}
	o.tell(e)
}

// EmitTransfer reports a one-sided call. Callers guard it with [Transfers].
func EmitTransfer(kind string, peer, bytes int, start time.Duration) {
	if o := observing.Load(); o != nil && o.recorder != nil {
		o.recorder.journal.traffic[peer].Add(int64(bytes))
		o.recorder.journal.moved.Store(true)
	}
	Emit(Event{Kind: kind, Team: None, Peer: peer, Bytes: bytes, Start: start})
}
