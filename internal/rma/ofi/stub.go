//go:build !libfabric || !cgo

package ofi

import "time"

// Built reports whether this program has libfabric support.
const Built = false

// Network has the methods of the real one, so that callers compile. Open never returns one.
type Network interface {
	Probe(pe int)
	Send(pe int, packet []byte) bool
	Poll(deliver func(from int, packet []byte))
	Wait(timeout time.Duration)
	Wake()
	Drain(deliver func(from int, packet []byte))
}

// Open returns ErrNotBuilt.
func Open(Config) (Network, error) { return nil, ErrNotBuilt }
