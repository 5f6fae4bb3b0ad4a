// Package cluster runs a job on several hosts.
//
// The user's pgasrun is the coordinator. It logs in to each host and starts pgasrun there as
// a supervisor, which runs that host's PEs. Each pair talks over the login's standard input
// and output, so the launcher opens no port, and the job's secret is in no argument or variable.
//
// A supervisor prints a greeting, and the rest is a stream of gob values. In order:
//
//	coordinator              supervisor
//	plan, programPiece…
//	clockReading             clockQuery…, then ready, or a launch.Result that refuses
//	start                                 once all hosts are ready
//	                         launch.Result
//	kill                                  once one has failed, or all have ended
//	                         journal…, stopped, drained
//	the end of the stream
//
// The other messages may come at any time while the PEs run.
package cluster

import (
	"encoding/gob"
	"fmt"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/shm"
)

// SuperviseFlag is the first argument of a pgasrun that is to call [Supervise].
const SuperviseFlag = "-supervise-host"

// protocolVersion changes with the messages below.
const protocolVersion = 1

// The greeting is a line of these two. It never changes its form.
const greetingPrefix = "pgasrun supervises this host: "

var version = fmt.Sprintf("%s %s (protocol %d, layout %d)", config.Name, config.Version, protocolVersion, shm.Layout())

// A message is a value of one of the types that init registers.
type message any

func init() {
	for _, m := range []message{
		heartbeat{}, plan{}, programPiece(nil), clockQuery{}, clockReading(0), ready{}, start{}, signalName(""),
		text{}, textTaken{}, input(nil), inputTaken{}, gathered{}, viewQuery{}, view(nil),
		snapshotQuery(0), snapshots{}, cleanExit(0), launch.Result{}, kill{}, journal{}, stopped{}, drained{},
	} {
		gob.Register(m)
	}
}

// plan tells a supervisor what to run.
type plan struct {
	HostOf []int32  // by PE
	Names  []string // by host
	Host   int
	Secret [shm.SecretSize]byte

	Args, Env   []string
	Dir         string
	Copy        bool
	ProgramSize int // with Copy, the bytes that follow in pieces

	Bind, Merged, Interactive, Journalled bool
}

type (
	heartbeat    struct{}
	programPiece []byte
	clockQuery   struct{}
	clockReading time.Duration
	ready        struct{}
	start        struct{}
	signalName   string // systems differ in the numbers
	cleanExit    int    // a rank; see launch.Host
	kill         struct{}
	stopped      struct{}
	drained      struct{}

	journal struct {
		Rank  int
		Bytes []byte
	}
)

// A stream has one piece in flight, which the receiver acknowledges once it has written it.
// So a slow reader holds up its own stream, and never the messages behind it. An empty piece
// ends the stream.
type (
	text struct {
		Stream launch.Stream
		Bytes  []byte
	}
	textTaken  struct{ Stream launch.Stream }
	input      []byte
	inputTaken struct{}
)

// gathered is one host's part of an allgather, and then the whole. It carries PE 0's
// snapshot, so that every host has the grace period that the program has chosen.
type gathered struct {
	Contributions [][]byte
	PE0           []shm.Snapshot // empty from the other hosts
}

// A refresh. A supervisor asks for a view, and the coordinator asks all for snapshots.
type (
	viewQuery     struct{}
	view          []shm.Snapshot
	snapshotQuery int // a sequence number
	snapshots     struct {
		Query snapshotQuery
		PEs   []shm.Snapshot
	}
)
