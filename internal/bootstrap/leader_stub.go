//go:build !libfabric || !cgo

package bootstrap

import (
	"os"

	"github.com/goshmem/goshmem/internal/rma/ofi"
)

// Leaders need package net, which would link the C library into every program.
type leader struct{}

func listenForLeaders(census) (*leader, string, error) { return nil, "", ofi.ErrNotBuilt }

func (*Link) lead(*leader, invitation, *os.File) error { return ofi.ErrNotBuilt }
