package park

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// futexQueues saves threads. A goroutine in a futex call occupies one, so only the
// first to wait on a word makes the call. Others block on a channel until it returns.
type futexQueues struct {
	mu     sync.Mutex
	byWord map[*atomic.Uint32]futexQueue
}

type futexQueue struct {
	deadline time.Duration // of the futex call
	returned chan struct{} // made by the second goroutine
}

// wait sleeps until the futex word differs from seen or the time is up. It may return early.
func (f *futexQueues) wait(futex *atomic.Uint32, seen uint32, waited, timeout time.Duration) {
	deadline := host.Now() + timeout
	f.mu.Lock()
	q, inCall := f.byWord[futex]
	if !inCall {
		f.byWord[futex] = futexQueue{deadline: deadline}
		f.mu.Unlock()
		futexWait(futex, seen, waited, timeout)
		f.release(futex)
		return
	}
	if q.returned == nil {
		q.returned = make(chan struct{})
		f.byWord[futex] = q
	}
	f.mu.Unlock()

	// The first goroutine may have read the word after a change that we have not
	// seen, and would then sleep through it.
	if futex.Load() != seen {
		return
	}
	var timer <-chan time.Time
	if deadline < q.deadline {
		timer = time.After(timeout)
	}
	select {
	case <-q.returned:
	case <-timer:
	}
}

func (f *futexQueues) release(futex *atomic.Uint32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if returned := f.byWord[futex].returned; returned != nil {
		close(returned)
	}
	delete(f.byWord, futex)
}
