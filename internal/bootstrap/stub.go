//go:build !libfabric || !cgo

package bootstrap

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/rma"
)

// Leaders need packages net and crypto/tls, which would slow the start of every program.
func (*Link) lead(hostTable) error { return rma.ErrNoFabric }

// Loading libpmix needs cgo, as loading libfabric does.
func openPMIx(string, string) (store, identity, error) {
	return nil, identity{}, fmt.Errorf("the job spans machines, or its launcher speaks only PMIx, but %w", rma.ErrNoFabric)
}
