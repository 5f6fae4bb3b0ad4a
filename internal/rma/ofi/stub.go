//go:build !libfabric || !cgo

package ofi

import "github.com/goshmem/goshmem/internal/rma"

// Built reports whether this program has libfabric support.
const Built = false

// Network only lets callers compile: Open never returns one.
type Network struct{ rma.Transport }

// Open returns ErrNotBuilt.
func Open(Config) (*Network, error) { return nil, ErrNotBuilt }

// Address returns nil.
func (*Network) Address() []byte { return nil }

// Connect returns ErrNotBuilt.
func (*Network) Connect([][]byte) error { return ErrNotBuilt }
