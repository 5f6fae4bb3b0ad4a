// Package cluster runs a job on several hosts.
//
// The user's pgasrun is the coordinator, and has the job's hub. It logs in to each host and starts pgasrun
// there as an agent, which has that host's spoke and runs its PEs. Each pair talks over the login's standard
// input and output, so the launcher opens no port, and the job's secret is in no argument or variable.
//
// An agent prints a greeting, and the rest is package control's. This package adds
// what a login needs: the command, the program for -copy, output and input.
package cluster

import (
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// AgentFlag is the first argument of a pgasrun that is to call [RunAgent].
const AgentFlag = "-supervise-host"

// The greeting is a line of this and control.Version. It never changes its form.
const greetingPrefix = "pgasrun supervises this host: "

// An agent's requests, each with its reply. A stream has one piece in flight, so a slow reader holds
// up its own stream and never the messages behind it. An empty piece ends the stream.
type (
	commandQuery struct{} // command
	programQuery int      // piece, from this offset
	inputQuery   struct{} // piece
	text         struct { // nil, once it is written
		Stream launch.Stream
		Piece  piece
	}
)

type (
	command struct {
		Args, Env          []string
		Dir                string
		Copy, Bind, Merged bool
	}
	piece []byte
)

const pieceSize = 256 << 10

func init() {
	control.Register(commandQuery{}, programQuery(0), inputQuery{}, text{}, command{}, piece(nil))
}
