package rma

import (
	"time"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/rma/ofi"
	"github.com/goshmem/goshmem/internal/rma/sim"
)

// MaxPacket is the longest packet that a Transport must carry. Lengths are multiples of 8.
const MaxPacket = min(sim.MaxPacket, ofi.MaxPacket)

// A Transport carries packets between PEs: reliably, and in order between each pair.
// The Endpoint serialises all calls but Wait and Wake.
type Transport interface {
	// Send copies a packet for a PE, or reports that there is no room for it yet.
	Send(pe int, packet []byte) bool

	// Poll hands some of the packets that have come to deliver, which may call Send.
	// A packet is aligned to 8 bytes, and valid only during the call.
	Poll(deliver func(from int, packet []byte))

	// Wait blocks until Poll may have work, Wake is called, or the time is up. A Wake
	// that finds nobody waiting ends the next Wait.
	Wait(timeout time.Duration)
	Wake()

	// Drain returns when what Send has taken no longer needs this process to live. All
	// PEs call it as they leave the job. It delivers the packets of those that have joined again.
	Drain(deliver func(from int, packet []byte))
}

// A DirectTransport is a Transport that can also move bytes to and from a PE's exposed
// memory by RMA, in no order with packets. The Endpoint serialises all calls.
type DirectTransport interface {
	Transport

	// HasRMA reports whether this job can use the other methods. It never changes.
	HasRMA() bool

	// Expose names memory, which will not move, by a global offset.
	Expose(offset int, memory []byte)

	// Reach says how the first bytes of a range of a PE's memory can go: by a transfer that starts
	// before the next Poll, or in packets. A length of 0 means that a later Poll will find out.
	Reach(pe, offset, size int) (length int, direct bool)

	// StartWrite and StartRead have a later Poll call done, when all the bytes are in place.
	StartWrite(pe, offset int, src []byte, done func())
	StartRead(pe, offset int, dst []byte, done func())
}

// A PinningTransport is a DirectTransport that may be a card's. Then RMA reaches only memory that
// is offered, and a write that is done may not be in place until the target has a later packet.
type PinningTransport interface {
	DirectTransport

	// Pins reports whether it is a card's, and HasRMA. It is the same on all PEs, and never changes.
	Pins() bool

	// Offer allows a block of exposed memory to be pinned.
	Offer(block alloc.Block)

	// Withdraw undoes the offers within a block. It returns how many had been pinned, and has
	// later Polls call done as each of those is no longer.
	Withdraw(block alloc.Block, done func()) (started int)
}

// A Scheduler is a Transport that also decides when Relaxed operations start. It
// may use all the freedom that the memory model gives. The Endpoint serialises all calls.
type Scheduler interface {
	// HoldWrite calls start within a bounded time, and after starting the writes to
	// that PE which came before the last Fence.
	HoldWrite(pe int, start func())

	// HoldRead calls start by the next Quiet.
	HoldRead(pe int, start func())

	Fence()

	// StartFenced starts the writes to a PE that came before the last Fence.
	StartFenced(pe int)

	// Quiet starts the reads that are held for a PE, and has a later StartDue call
	// started, once all the writes held until now have started.
	Quiet(pe int, started func())

	// Holds reports whether anything is held for a PE.
	Holds(pe int) bool

	// StartDue starts the writes whose time has come, and reports whether any remain.
	StartDue() (holding bool)
}
