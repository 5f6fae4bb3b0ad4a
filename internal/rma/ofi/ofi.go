// Package ofi carries packets and long transfers between hosts, on libfabric.
//
// It needs cgo and the build tag libfabric. The library is loaded by [Open], so a job on
// one machine neither pays for it nor needs it installed.
//
// libfabric does not authenticate, so every message starts with a token made from the
// job's secret, and memory is registered under random keys. Nothing is encrypted.
package ofi

import (
	"errors"
	"time"
)

// MaxPacket is the longest packet that Send takes.
const MaxPacket = 64 << 10

// Config describes a PE to [Open].
type Config struct {
	Rank, Size int
	Secret     []byte // the same on all PEs: at least 16 random bytes
	Library    string // the path of libfabric; by default the loader looks for it

	// Fail is called once, with the Endpoint locked, if a PE that there is work for has
	// taken none of it for Timeout: by default, 10 seconds. It should end the job.
	Timeout time.Duration
	Fail    func(error)

	// Ending, if set, reports that the job is being ended, so that PEs may be gone. The timeout
	// then does not apply: it would cut short a PE that is still saving its state.
	Ending func() bool
}

// ErrNotBuilt is what Open returns in a program without the build tag.
var ErrNotBuilt = errors.New("this program cannot run on several hosts: " +
	"install libfabric's headers, and build it with CGO_ENABLED=1 go build -tags libfabric")
