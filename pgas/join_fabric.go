//go:build libfabric && cgo

package pgas

import (
	"github.com/goshmem/goshmem/internal/join"
	"github.com/goshmem/goshmem/internal/launch"
)

func joinByAddress(job launch.Job, counted bool) (status int) { return join.Run(job, counted) }
