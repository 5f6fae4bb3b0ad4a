package diag

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// Deadlock detection has two halves. Here each PE judges whether it is stuck, which
// means that only another PE can make it go on. Package job finds that all PEs are.
//
// A PE is stuck if, for five checks, which take a second in a job of up to 100 PEs:
//   - the goroutine that called Init is in a wait marked ForPeer or InCollective, or it
//     is blocked on a channel or a mutex while another is in one marked InCollective;
//   - no goroutine of the program runs, sleeps or waits for the system; and
//   - the process uses next to no CPU time.
//
// An unmarked wait is no evidence, since a timer of the PE's own may end it. Nor is another
// goroutine's wait for a peer, since a listener may wait for ever in a correct program.

// Progress is where a PE publishes that judgement.
type Progress struct {
	Asked uint64 // how many more checks a detector wants; they cost too much to make unasked
	Stuck uint64 // 1 or 0
}

const checksToBeStuck = 5

// CheckEvery returns how often a PE that has been asked judges itself.
func CheckEvery() time.Duration { return max(200*time.Millisecond, minPause(process.pes)) }

// minPause is the least time between a waiting PE's looks at itself. Each wakes several
// threads, so thousands of PEs that looked more often would leave no core for the job.
func minPause(pes int) time.Duration { return time.Duration(pes) * 2 * time.Millisecond }

type waitKind int

const (
	forPeer waitKind = iota + 1
	inCollective
)

type waitKindKey struct{}

// These contexts are never cancelled. They mark a wait that only another PE can end.
var (
	ForPeer      = context.WithValue(context.Background(), waitKindKey{}, forPeer)
	InCollective = context.WithValue(context.Background(), waitKindKey{}, inCollective)
)

// marked holds the long waits that count as evidence.
var marked struct {
	sync.Mutex
	waits    int
	onInit   bool // one is on the goroutine that called Init
	ended    int  // how many have, so far
	watching bool
}

// Follow marks the calling goroutine as the one that called Init.
func Follow() { process.initGoroutine.Store(goroutineID()) }

// Block records that the calling goroutine is in a long wait, with the given context.
func Block(ctx context.Context) (unblock func()) {
	kind, _ := ctx.Value(waitKindKey{}).(waitKind)
	onInit := goroutineID() == process.initGoroutine.Load()
	endLongWait := beginLongWait(ctx, onInit)
	if kind == 0 || kind == forPeer && !onInit {
		return endLongWait
	}
	marked.Lock()
	defer marked.Unlock()
	marked.waits++
	marked.onInit = marked.onInit || onInit
	if !marked.watching {
		marked.watching = true
		go watch()
	}
	return func() {
		endLongWait()
		marked.Lock()
		defer marked.Unlock()
		marked.waits--
		marked.ended++
		marked.onInit = marked.onInit && !onInit
		atomic.StoreUint64(&process.progress.Stuck, 0)
	}
}

// watch keeps Progress.Stuck up to date for as long as there is a marked wait.
func watch() {
	AddHelpers(1)
	defer AddHelpers(-1)
	pause, idleChecks := CheckEvery(), 0
	for watching := true; watching; {
		marked.Lock()
		waits, ended, onInit := marked.waits, marked.ended, marked.onInit
		marked.Unlock()
		start, cpu := host.Now(), host.CPUTime()
		time.Sleep(pause)

		checkStart := host.Now()
		idle := takeRequest() && waits > 0 && host.CPUTime()-cpu < (checkStart-start)/10 && programIsBlocked(onInit)
		pause = max(CheckEvery(), censusShare*(host.Now()-checkStart))

		marked.Lock()
		idleChecks++
		if !idle || marked.ended != ended {
			idleChecks = 0
		}
		atomic.StoreUint64(&process.progress.Stuck, uint64(min(idleChecks/checksToBeStuck, 1)))
		watching = marked.waits > 0
		marked.watching = watching
		marked.Unlock()
	}
}

// takeRequest reports whether a detector wants a check, and counts it off.
func takeRequest() bool {
	asked := atomic.LoadUint64(&process.progress.Asked)
	if asked > 0 {
		atomic.CompareAndSwapUint64(&process.progress.Asked, asked, asked-1) // or else it was just asked anew
	}
	return asked > 0
}
