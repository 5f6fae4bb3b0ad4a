// Package ofi carries packets and long transfers between hosts, on libfabric.
//
// It needs cgo and the build tag libfabric. The library is loaded by [Open], so a job on
// one machine neither pays for it nor needs it installed.
//
// libfabric neither authenticates nor encrypts, bounds what it buffers, nor reports a peer that
// it cannot reach. So a packet travels in a frame (frame.go), which is sealed with the job's
// secret (seal.go) and acknowledged. A watch judges the peers that fall silent (watch.go).
// Without encryption, long transfers go by RMA (transfer.go) through windows (window.go, pin.go).
package ofi

import (
	"errors"
	"net/netip"
	"sync/atomic"
	"time"
)

// MaxPacket is the longest packet that Send takes.
const MaxPacket = 64 << 10

// Config describes a PE to [Open].
type Config struct {
	Rank    int
	Nodes   []int32    // by PE
	Secret  []byte     // the same on all PEs: at least 16 random bytes
	Plain   bool       // frames are not encrypted, and long transfers may go by RMA
	Library string     // the path of libfabric; by default the loader looks for it
	Address netip.Addr // one by which other hosts are known to reach this one, if any

	// Allgather is collective, and returns what each PE passed to it. None of that is secret.
	Allgather func(own []byte) ([][]byte, error)

	// Fail is called once, with the Endpoint locked, if a PE that owes an answer has been silent
	// for Timeout: by default, a minute. It should end the job.
	Timeout time.Duration
	Fail    func(error)

	// The rest is optional. Warn is told of cards that cannot be used, and of a link that has
	// fallen silent, long before Fail is.
	Warn     func(line string)
	HostName func(pe int) string

	// Ending reports that the job is being ended, so that PEs may be gone. The timeout
	// then does not apply: it would cut short a PE that is still saving its state.
	Ending func() bool

	// PulseOf fetches another PE's Pulse, by some other way than libfabric, and may block. With it,
	// the timeout applies only to a PE that has been able to run. Once any host has left the job,
	// it returns an error beside the last pulse that was seen.
	Pulse   *atomic.Uint64
	PulseOf func(pe int) (uint64, error)
}

// ErrNotBuilt is what Open returns in a program without the build tag.
var ErrNotBuilt = errors.New("this program cannot run on several hosts: " + howToBuild)
