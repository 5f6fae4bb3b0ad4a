//go:build !libfabric || !cgo

package bootstrap

import "github.com/goshmem/goshmem/internal/rma"

// Leaders need packages net and crypto/tls, which would slow the start of every program.
func (*Link) lead(hostTable) error { return rma.ErrNoFabric }
