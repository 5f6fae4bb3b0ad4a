//go:build !libfabric || !cgo

package pgas

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/rma"
)

// Joining needs packages gob and tls, which would slow the start of every program.
func joinByAddress(launch.Job, bool) (status int) {
	diag.Say(fmt.Sprintf("%s or %s is set, but %v", config.JoinVar, config.NodesVar, rma.ErrNoFabric))
	return launch.StatusFailed
}
