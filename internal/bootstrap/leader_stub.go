//go:build !libfabric || !cgo

package bootstrap

import (
	"os"

	"github.com/goshmem/goshmem/internal/rma"
)

// Leaders need package net, which would link the C library into every program.
type leader struct{}

func listenForLeaders(census) (*leader, string, error) { return nil, "", rma.ErrNoFabric }

func (*Link) lead(*leader, invitation, *os.File) error { return rma.ErrNoFabric }
