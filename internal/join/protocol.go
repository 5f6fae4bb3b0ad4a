// Package join forms a job out of hosts that start by themselves, as pods or in two terminals.
//
// Each is a node: a console for its own output, and an agent for its share of the PEs. Node 0 also has the
// server, which listens at the job's address and owns the hub. A node dials it, both prove a key that
// comes from the secret, the node greets, and the server answers. The rest is package control's. This
// package adds what makes each node's log tell the whole story: notices, and one verdict for all.
package join

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"time"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/mtls"
)

// tlsConfig trusts whoever has the secret. The job's own secret is drawn afresh, and travels inside.
func tlsConfig(secret string) *tls.Config {
	seed, _ := hkdf.Key(sha256.New, []byte(secret), nil, "goshmem join", ed25519.SeedSize) // fails only for a far longer key
	key := ed25519.NewKeyFromSeed(seed)
	return mtls.Config(key, key.Public().(ed25519.PublicKey))
}

// A greeting and its answer are a line each. Like the key they never change their
// form, so that different versions can tell each other so. Fscanf reads nothing beyond the line.
type (
	greeting struct {
		version          string
		node, nodes, pes int
		host             string // its name, for reports only: containers may share one
		process          uint64 // random
	}
	answer struct {
		refusal     failure.Failure // zero to admit the node
		hostTimeout time.Duration   // node 0's holds for all, so that heartbeats come often enough
	}
)

const (
	greetingForm = "%q %d %d %d %q %d\n"
	answerForm   = "%d %q %d\n"
)

func (g greeting) write(to io.Writer) error {
	_, err := fmt.Fprintf(to, greetingForm, g.version, g.node, g.nodes, g.pes, g.host, g.process)
	return err
}

func readGreeting(from io.Reader) (g greeting, err error) {
	_, err = fmt.Fscanf(from, greetingForm, &g.version, &g.node, &g.nodes, &g.pes, &g.host, &g.process)
	return g, err
}

func (a answer) write(to io.Writer) {
	_, _ = fmt.Fprintf(to, answerForm, a.refusal.Status, a.refusal, a.hostTimeout) // a loss shows at the next read
}

func readAnswer(from io.Reader) (a answer, err error) {
	_, err = fmt.Fscanf(from, answerForm, &a.refusal.Status, &a.refusal.Detail, &a.hostTimeout)
	return a, err
}

// From a node to the server, each with its reply if it has one.
type (
	absentQuery struct{} // string, which names the nodes that have yet to come
	whereQuery  struct{} // string, the table of all PEs
	quitting    failure.Failure

	// A node counts its turns between running and stopped, so that they may be handled in
	// any order. The reply, nil, says that the others have heard.
	turns int
)

// From the server to all nodes.
type (
	notice  string
	verdict struct { // it comes twice: at once, and with the warnings when all PEs are gone
		Cause    failure.Failure
		Warnings []string
	}
)

func init() {
	control.Register(absentQuery{}, whereQuery{}, quitting{}, turns(0), notice(""), verdict{})
}

// patience is how long a node waits for the others before it says so, and how long
// node 0 stays to tell latecomers that the job could not start.
const patience = 10 * time.Second

func nodeName(node int) string { return fmt.Sprint("node ", node) }

// explain words the loss of a node. It leaves out the system's error, in which the nodes would differ.
func explain(lost failure.Failure) failure.Failure {
	if lost.Kind != failure.Disconnected {
		return lost
	}
	return *failure.New(lost.Status, "lost the connection to %s: see what ended it there, and start all nodes again", lost.Host)
}
