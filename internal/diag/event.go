package diag

import (
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/inline"
)

// None is the Team or Peer of an event that has none.
const None = -1

// Event is a blocking call that has returned.
type Event struct {
	Kind       string
	Team       int // a team's ID
	Peer       int // a world rank
	Bytes      int
	Start, End time.Duration // by host.Now
}

// SetObservers replaces the observers. With none, a blocking call pays one load and one branch.
func SetObservers(all []func(Event)) {
	if len(all) == 0 {
		process.observers.Store(nil)
	} else {
		process.observers.Store(&all)
	}
}

// Start returns the start of an event, or 0 if nobody observes.
func Start() (start time.Duration) {
	inline.Inner(func() {
		if process.observers.Load() != nil {
			start = host.Now()
		}
	})
	return start
}

// EmitWait reports an event that has only a kind.
func EmitWait(kind string, start time.Duration) {
	if start != 0 {
		emitBare(kind, start)
	}
}

func emitBare(kind string, start time.Duration) {
	Emit(Event{Kind: kind, Team: None, Peer: None, Start: start})
}

// Emit reports an event that ends now, unless its Start is 0.
func Emit(e Event) {
	all := process.observers.Load()
	if e.Start == 0 || all == nil {
		return
	}
	e.End = host.Now()
	for _, observer := range *all {
		observer(e)
	}
}

// EmitTransfer reports a one-sided call. Callers guard it with [Transfers].
func EmitTransfer(kind string, peer, bytes int, start time.Duration) {
	if process.traffic != nil {
		process.traffic[peer].Add(int64(bytes))
	}
	Emit(Event{Kind: kind, Team: None, Peer: peer, Bytes: bytes, Start: start})
}
