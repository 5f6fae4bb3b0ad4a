package rma

import (
	"slices"

	"github.com/goshmem/goshmem/internal/park"
)

// This file has the program's one-sided operations on other nodes. They promise what
// the memory model does. On its own node, a handle does them itself, inlined.

// Target is a part of a symmetric object on another node.
type Target struct {
	PE     int
	Memory []byte
	Event  park.Eventcount // notified after a write
}

// Put writes src, which may then be reused.
func (e *Endpoint) Put(t Target, src []byte) {
	offset := e.mustOffset(t.Memory)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(t.PE)
	if e.writeDirect(p, offset, src, t.Event) {
		return
	}
	for len(src) > 0 {
		part := src[:min(len(src), maxBody)]
		if e.scheduler != nil {
			e.holdPut(p, offset, append([]byte(nil), part...), t.Event)
		} else {
			e.put(p, offset, part, t.Event)
		}
		e.throttle(p)
		src, offset = src[len(part):], offset+len(part)
	}
}

// PutNBI is Put, except that it may read src as late as the next Quiet.
func (e *Endpoint) PutNBI(t Target, src []byte) {
	offset := e.mustOffset(t.Memory)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(t.PE)
	if e.startDirectWrite(p, offset, src, t.Event) {
		e.expectQuiet(p)
		return
	}
	for part := range slices.Chunk(src, maxBody) {
		if e.scheduler != nil {
			e.holdPut(p, offset, part, t.Event)
		} else {
			e.put(p, offset, part, t.Event)
		}
		e.throttle(p)
		offset += len(part)
	}
}

func (e *Endpoint) put(p *peer, offset int, src []byte, event park.Eventcount) {
	e.recordPut(p, offset, src)
	e.wrote(p, event)
}

func (e *Endpoint) holdPut(p *peer, offset int, src []byte, event park.Eventcount) {
	e.hold(p, func() { e.put(p, offset, src, event) })
}

func (e *Endpoint) hold(p *peer, write func()) {
	e.expectQuiet(p)
	e.scheduler.HoldWrite(p.pe, write)
	e.ensureProgress()
}

// wrote follows each record that writes for the program.
func (e *Endpoint) wrote(p *peer, event park.Eventcount) {
	p.written = true
	e.notifyLater(p, event)
	e.expectQuiet(p)
}

func (e *Endpoint) expectQuiet(p *peer) {
	if !p.isUnconfirmed {
		p.isUnconfirmed, e.unconfirmed = true, append(e.unconfirmed, p)
	}
}

// PutSignal is Put, and then an atomic on the same PE that does not overtake it.
func (e *Endpoint) PutSignal(t Target, src []byte, signal Target, a Atomic) {
	offset, signalOffset := e.mustOffset(t.Memory), e.mustOffset(signal.Memory)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(t.PE)
	e.startFenced(p)
	if e.writeDirect(p, offset, src, t.Event) {
		src = nil
	}
	for len(src) > 0 { // slices.Chunk would move src to the Go heap
		part := src[:min(len(src), maxBody)]
		e.put(p, offset, part, t.Event)
		e.throttle(p)
		src, offset = src[len(part):], offset+len(part)
	}
	e.update(p, signalOffset, a, signal.Event)
	e.flush() // somebody waits for a signal
}

// Update carries out an atomic by the next Quiet.
func (e *Endpoint) Update(t Target, a Atomic) {
	offset := e.mustOffset(t.Memory)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.update(e.peer(t.PE), offset, a, t.Event)
}

func (e *Endpoint) update(p *peer, offset int, a Atomic, event park.Eventcount) {
	if e.scheduler != nil {
		e.hold(p, func() {
			e.recordUpdate(p, offset, a)
			e.wrote(p, event)
		})
	} else {
		e.recordUpdate(p, offset, a)
		e.wrote(p, event)
	}
	e.throttle(p)
}

// Fetch carries out an atomic now, and returns the old value.
func (e *Endpoint) Fetch(t Target, a Atomic) (old uint64) {
	if a.Op == Load {
		t.Event = park.Eventcount{}
	}
	offset := e.mustOffset(t.Memory)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(t.PE)
	e.startFenced(p)
	return e.fetch(p, offset, a, t.Event)
}

func (e *Endpoint) startFenced(p *peer) {
	if e.scheduler != nil {
		e.scheduler.StartFenced(p.pe)
	}
}

// Get fills dst now.
func (e *Endpoint) Get(dst []byte, t Target) { e.Read(t.PE, dst, t.Memory) }

// GetNBI fills dst by the next Quiet.
func (e *Endpoint) GetNBI(dst []byte, t Target) {
	offset := e.mustOffset(t.Memory)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(t.PE)
	if e.scheduler != nil {
		e.scheduler.HoldRead(p.pe, func() { e.askFor(p, dst, offset) })
	} else {
		e.askFor(p, dst, offset)
	}
	e.expectQuiet(p)
	e.throttle(p)
}

// Fence orders the writes to each PE. Records keep their order, so only RMA and a
// Scheduler need to know.
func (e *Endpoint) Fence() {
	if e.inFlight.Load() > 0 {
		e.fenceTransfers()
	}
	if e.scheduler != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.scheduler.Fence()
	}
}

// Quiet completes the program's operations on all other nodes.
func (e *Endpoint) Quiet() {
	if e.transport != nil {
		e.quiet(func(int) bool { return true })
	}
}

// QuietOn completes the program's operations on some PEs.
func (e *Endpoint) QuietOn(pes []int) {
	if e.transport != nil {
		e.quiet(func(pe int) bool { return slices.Contains(pes, pe) })
	}
}

func (e *Endpoint) quiet(covers func(pe int) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	covered := make([]*peer, 0, 16)
	for _, p := range e.unconfirmed {
		if covers(p.pe) {
			covered = append(covered, p)
		}
	}
	if len(covered) == 0 {
		return
	}
	if e.scheduler != nil {
		e.awaitHeld(covered)
	}
	e.confirm(covered)

	// A peer stays listed while it has work in hand, which another goroutine may have
	// started meanwhile, and whose Quiet must find it.
	e.unconfirmed = slices.DeleteFunc(e.unconfirmed, func(p *peer) bool {
		p.isUnconfirmed = p.written || p.answered < p.asked || p.finished < p.started || e.scheduler != nil && e.scheduler.Holds(p.pe)
		return !p.isUnconfirmed
	})
}

// awaitHeld blocks until all that the scheduler holds for some peers has started.
func (e *Endpoint) awaitHeld(peers []*peer) {
	holding := len(peers)
	for _, p := range peers {
		e.scheduler.Quiet(p.pe, func() {
			holding--
			e.moved = true
		})
	}
	e.ensureProgress()
	e.awaitLocked(func() bool { return holding == 0 })
}
