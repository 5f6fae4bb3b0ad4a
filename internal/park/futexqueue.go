package park

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// A goroutine in a futex call occupies a thread. So the first at each door makes
// the call, and any others park on a channel until it returns.
type queue struct {
	returnsBy time.Duration
	returned  chan struct{} // made by the first to park
}

var (
	queuesMu sync.Mutex
	queues   = map[*atomic.Uint32]queue{}
)

// waitAt sleeps until the door differs from seen or the time is up, or less.
func waitAt(door *atomic.Uint32, seen uint32, waited, timeout time.Duration) {
	deadline := host.Now() + timeout
	queuesMu.Lock()
	q, taken := queues[door]
	if !taken {
		queues[door] = queue{returnsBy: deadline}
		queuesMu.Unlock()
		futexWait(door, seen, waited, timeout)
		dismiss(door)
		return
	}
	if q.returned == nil {
		q.returned = make(chan struct{})
		queues[door] = q
	}
	queuesMu.Unlock()

	// The first goroutine may have read the door later than we did, and would
	// then sleep through the change that we are owed.
	if door.Load() != seen {
		return
	}
	var timer <-chan time.Time
	if deadline < q.returnsBy {
		timer = time.After(timeout)
	}
	select {
	case <-q.returned:
	case <-timer:
	}
}

func dismiss(door *atomic.Uint32) {
	queuesMu.Lock()
	defer queuesMu.Unlock()
	if returned := queues[door].returned; returned != nil {
		close(returned)
	}
	delete(queues, door)
}
