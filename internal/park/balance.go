package park

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// In an oversubscribed job a barrier takes as long as the fullest core needs to run each of
// its PEs. Wake-ups scatter the PEs unevenly, and the kernel may take a tenth of a second to
// even out threads that yield. So PEs count themselves, and leave a core that is too full.

// coreLoads counts the PEs on each core that are not parked. It lies in shared memory.
type coreLoads [1024]atomic.Int32

func (l *coreLoads) of(core int) *atomic.Int32 { return &l[core%len(l)] }

const balanceEvery = 2 * time.Millisecond

// balancer is one PE's part in the balancing. Its times are by host.Now.
type balancer struct {
	mu             sync.Mutex
	counted        *atomic.Int32 // the load that includes this PE, or nil
	core           atomic.Int32  // whose load that is, or -1 after leave; C reads it
	began          time.Duration
	lookAt, moveAt time.Duration // not before
}

// share is the load of the fullest core, once loads are even.
func share() int { return (process.PEs + process.Cores - 1) / process.Cores }

// balance moves the calling thread to the emptiest core that it may use, if that evens the loads.
func (b *balancer) balance(now time.Duration, loads *coreLoads) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now < b.lookAt {
		return
	}
	b.began, b.lookAt = cmp.Or(b.began, now), now+balanceEvery
	b.countOn(host.Core(), loads)
	if now < b.moveAt || int(b.counted.Load()) <= share() {
		return
	}

	runtime.LockOSThread() // affinity belongs to a thread
	defer runtime.UnlockOSThread()
	allowed := host.Cores()
	emptiest := slices.MinFunc(allowed, func(a, b int) int { return cmp.Compare(loads.of(a).Load(), loads.of(b).Load()) })
	if b.counted.Load()-loads.of(emptiest).Load() < 2 {
		return
	}
	// The kernel may have a reason to move the PE back, such as another job on that
	// core. Moves become ever rarer, so that it has the last word.
	b.moveAt = now + (now - b.began)
	b.countOn(emptiest, loads)
	if host.Bind([]int{emptiest}) == nil {
		_ = host.Bind(allowed) // they were ours a moment ago
	}
}

// addTo has a plan last for as long as balance has nothing to do.
func (b *balancer) addTo(p *Plan) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.Expires, p.Core, p.Share, p.CountedOn, p.Load = b.lookAt, int(b.core.Load()), share(), &b.core, b.counted
}

// leave takes the PE out of the counts, until it next calls balance.
func (b *balancer) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.countIn(nil)
	b.core.Store(-1)
	b.lookAt = 0
}

func (b *balancer) countOn(core int, loads *coreLoads) {
	b.countIn(loads.of(core))
	b.core.Store(int32(core))
}

func (b *balancer) countIn(load *atomic.Int32) {
	if load == b.counted {
		return
	}
	if b.counted != nil {
		b.counted.Add(-1)
	}
	if load != nil {
		load.Add(1)
	}
	b.counted = load
}
