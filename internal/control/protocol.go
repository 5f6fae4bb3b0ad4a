// Package control is the control plane of a job on several hosts. Each host has a [Spoke], which
// is connected to the job's one [Hub]. Together they start all hosts or none, exchange addresses,
// clocks, snapshots and journals, notice a lost host, and decide the first cause of a failure.
//
// The package opens no connection, starts no process and never exits. Its owners do: pgasrun over
// its logins, and over TLS the nodes that join by address, or under another launcher each host's first PE.
package control

import (
	"encoding/gob"
	"fmt"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/shm"
)

// protocolVersion changes with the messages, those of the owners too.
const protocolVersion = 5

// Version must be the same on all hosts, which the owners check before a Conn opens.
var Version = fmt.Sprintf("%s %s (protocol %d, layout %d)", config.Name, config.Version, protocolVersion, shm.Layout())

// From a spoke to the hub, each with its reply if it has one.
type (
	planQuery  struct{} // plan
	clockQuery struct{} // time.Duration
	viewQuery  struct{} // view, of all PEs

	// An arrival is a host's part in an allgather, and the reply is the whole. With
	// no addresses it is a barrier: at the start, and after each last Finalize.
	arrival struct {
		Addresses map[int][]byte // by PE
		Leaves    uint32         // how often the host has left the job, with this time
	}
	journal struct {
		PE    int
		Bytes []byte
	}
	joined uint32 // a PE has called Init so often
	exited struct {
		PE     int
		Leaves uint32
	}
	finished struct {
		Failure  *failure.Failure // nil if all its PEs have ended well
		Warnings []string
		PEs      []shm.Snapshot // the last
	}
)

// From the hub to a spoke. The spoke's owner gets the exported ones first.
type (
	snapshotQuery struct{} // view, of the host's PEs

	// Stop asks that the host's PEs be ended. Their journals precede the reply.
	Stop struct{ Cause failure.Failure }

	// Suspend asks that the host's PEs be stopped, or if false, continued.
	Suspend bool
)

// Replies.
type (
	plan struct {
		HostOf                  []int32 // by PE
		Names                   []string
		Host                    int
		Secret                  [shm.SecretSize]byte
		Journalled, Interactive bool
	}
	view struct {
		PEs   []shm.Snapshot
		Reach shm.Reach
	}
)

// Register makes the types of some values into messages.
func Register(messages ...Message) {
	for _, m := range messages {
		gob.Register(m)
	}
}

func init() {
	Register(planQuery{}, clockQuery{}, viewQuery{}, arrival{}, joined(0), exited{}, finished{},
		snapshotQuery{}, Stop{}, Suspend(false), plan{}, time.Duration(0), view{}, journal{})
}
