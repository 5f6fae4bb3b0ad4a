package rma

import (
	"maps"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// This file has the operations of the library's own protocols. They work on any PE,
// near or far, and take effect there in the order of the calls. Quiet covers only Mirror,
// so a protocol must await or Settle its other writes before their target is freed.

// Write copies src to dst on a PE. It leaves this node with the next Notify, Flush or wait.
func (e *Endpoint) Write(pe int, dst, src []byte) {
	if e.Local(pe) {
		mem.Copy(dst, src)
		return
	}
	offset := e.mustOffset(dst)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(pe)
	if e.writeDirect(p, offset, src, park.Eventcount{}) {
		return
	}
	e.recordWrite(p, offset, src)
}

func (e *Endpoint) recordWrite(p *peer, offset int, src []byte) {
	for len(src) > 0 { // slices.Chunk would move src to the Go heap
		part := src[:min(len(src), maxBody)]
		e.recordPut(p, offset, part)
		e.throttle(p)
		src, offset = src[len(part):], offset+len(part)
	}
}

// StartWrite is Write, except that src must not change, and may not have arrived, until
// the next FinishWrites. Until then it keeps no order with later calls.
func (e *Endpoint) StartWrite(pe int, dst, src []byte) {
	if e.Local(pe) {
		mem.Copy(dst, src)
		return
	}
	offset := e.mustOffset(dst)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(pe)
	if e.startDirectWrite(p, offset, src, park.Eventcount{}) {
		return
	}
	e.recordWrite(p, offset, src)
	e.ask(p, request{header: header{kind: getRecord}}) // its reply confirms the records
}

// FinishWrites blocks until the writes that StartWrite began have arrived on a PE.
// Each ends in a reply or a completed transfer, just as a read does.
func (e *Endpoint) FinishWrites(pe int) { e.FinishReads(pe) }

// Apply carries out an atomic on a PE. Whoever sees its effect sees the earlier writes.
func (e *Endpoint) Apply(pe int, word *uint64, a Atomic) {
	if e.Local(pe) {
		a.applyTo(word)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(pe)
	e.recordUpdate(p, e.mustOffset(mem.Bytes(mem.One(word))), a)
	e.throttle(p)
}

// Exchange is Apply, except that it blocks and returns the old value.
func (e *Endpoint) Exchange(pe int, word *uint64, a Atomic) (old uint64) {
	if e.Local(pe) {
		return a.applyTo(word)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.fetch(e.peer(pe), e.mustOffset(mem.Bytes(mem.One(word))), a, park.Eventcount{})
}

// Notify notifies an eventcount in a PE's memory, after an Apply, and flushes.
func (e *Endpoint) Notify(pe int, event park.Eventcount) {
	if e.Local(pe) {
		event.Notify()
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recordNotify(e.peer(pe), event)
	e.flush()
}

// Mirror copies memory, and then a word, from this node to the same places on a PE of
// another, and notifies an eventcount there. It is a Write, an Apply and a Notify that share
// a packet. Unlike those it is covered by Quiet, and so by a barrier.
func (e *Endpoint) Mirror(pe int, memory []byte, word *uint64, event park.Eventcount) {
	offset, wordOffset := e.mustOffset(memory), e.mustOffset(mem.Bytes(mem.One(word)))
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(pe)
	for part := range slices.Chunk(memory, maxBody) {
		e.recordPut(p, offset, part)
		offset += len(part)
	}
	e.recordUpdate(p, wordOffset, Atomic{Op: Swap, Value: *word})
	e.wrote(p, event)
	e.flush()
	e.throttle(p)
}

// Flush sends what has been batched, without blocking.
func (e *Endpoint) Flush() {
	if e.transport != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.flush()
	}
}

// Read fills dst from src on a PE, and blocks.
func (e *Endpoint) Read(pe int, dst, src []byte) {
	if e.Local(pe) {
		mem.Copy(dst, src)
		return
	}
	offset := e.mustOffset(src)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.read(e.peer(pe), dst, offset)
}

// StartRead is Read, except that dst is filled only by the next FinishReads.
func (e *Endpoint) StartRead(pe int, dst, src []byte) {
	if e.Local(pe) {
		mem.Copy(dst, src)
		return
	}
	offset := e.mustOffset(src)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(pe)
	e.askFor(p, dst, offset)
	e.throttle(p)
}

// FinishReads blocks until the reads from a PE that have been started are complete.
func (e *Endpoint) FinishReads(pe int) {
	if !e.Local(pe) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.awaitReads(e.peer(pe))
	}
}

// Settle blocks until some PEs have applied everything that was sent to them.
func (e *Endpoint) Settle(pes ...int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var peers []*peer
	for _, pe := range pes {
		if p := e.peers[pe]; p != nil {
			peers = append(peers, p)
		}
	}
	e.settle(peers)
}

// SettleAll is Settle for every PE, after which memory that they were sent to may be reused.
func (e *Endpoint) SettleAll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.settle(slices.Collect(maps.Values(e.peers)))
}

func (e *Endpoint) settle(peers []*peer) {
	for _, p := range peers {
		e.awaitTransfers(p) // each write ends in a record
		p.written = true
	}
	e.confirm(peers)
}

// Drain blocks until what was sent no longer needs this process to live. Every PE calls it
// as it leaves the job, and may use the endpoint again once it has joined again.
func (e *Endpoint) Drain() {
	if e.transport != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.awaitLocked(func() bool { return len(e.unsent) == 0 && e.inFlight.Load() == 0 })
		e.transport.Drain(e.onPacket)
		e.step()
	}
}
