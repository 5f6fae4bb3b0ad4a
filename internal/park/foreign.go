package park

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
)

// This file serves the C library, which starts its waits and wakes waiters by itself (c/libshmem/park.c).

var foreignThreads bool

// UseForeignThreads says that waits run on threads that C has made. It is called before Init.
func UseForeignThreads() { foreignThreads = true }

// gosched lets other goroutines run. On a foreign thread that would mean handing the P to
// another thread and back, which takes 3 µs, so such a program keeps Ps to spare instead.
func gosched() {
	if !foreignThreads {
		runtime.Gosched()
	}
}

// Sleeping is the bit of an eventcount that C sets and clears.
const Sleeping = sleeping

// A Plan is how a wait starts under the present policy, in a form that C can follow. When it runs
// out, or the job backs off, C calls Until. The zero Plan has C look once.
type Plan struct {
	// First poll so many more times. After each yield C sets that to PollsIfAlone, or to 0 if the yield gave
	// another thread a turn. Asking Go would wake sysmon, whose own turns would then keep the core looking busy.
	Polls, PollsIfAlone int

	Expires time.Duration // by host.Now; from then on the rest is void

	// But if Load is not nil, the plan lasts for as long as the thread
	// runs on Core, the PE is CountedOn it, and its Load is within Share.
	Core, Share     int
	CountedOn, Load *atomic.Int32

	SpinFor     time.Duration // then spin, if Polls is PollsIfAlone,
	MostAwaited int           // and no more than so many PEs have yet to act

	YieldFor  time.Duration // then yield, until the wait is this old,
	SlowYield time.Duration // or a yield takes this long, which NoteYields must be told

	Turn          time.Duration // a longer yield has given another thread a turn,
	SpinAfterTurn time.Duration // and is followed by a spin

	Turns                 int // unless this is 0, take a nap after so many turns
	NapFor, SpinBeforeNap time.Duration
}

// C pauses the processor after each poll, for about as long as this many would take.
const pollsPerPause = 32

// PlanFor returns the plan for a kind of wait in a job of one node.
func PlanFor(kind diag.WaitKind) Plan {
	var p Plan
	if process.spins {
		p.PollsIfAlone = spinPolls / pollsPerPause
	}
	if maySpin() {
		p.Polls = p.PollsIfAlone
	}
	// Until starts afresh, so C's time adds to the polling, which a quota has none to spare for.
	if !process.yields || process.UnderQuota {
		return p
	}
	p.Expires, p.YieldFor, p.SlowYield = math.MaxInt64, process.parkAfter/2, process.slowYield
	p.Turn = contextSwitch
	if process.twoToACore {
		p.SpinAfterTurn = contextSwitch
	}
	switch silentUntil := time.Duration(process.silentUntil.Load()); {
	case process.spins:
		p.SpinFor, p.MostAwaited = spinFor, math.MaxInt
	case kind == diag.InCollective:
		process.balancer.addTo(&p)
		if process.fewToACore {
			p.SpinFor, p.MostAwaited = contextSwitch, process.Cores-1
		}
	case process.fewToACore: // a nap costs more than the few turns that it saves, and draws PEs to their waker's core
	case host.Now() < silentUntil:
		p.Expires = silentUntil
	default:
		p.Turns, p.NapFor, p.SpinBeforeNap = uselessTurns, process.minSleep, storeBufferLag
	}
	return p
}

// NoteYields records some yields that were shorter than a Plan's SlowYield, and then one that was not.
func NoteYields(short int64, began, ended time.Duration) {
	process.fastYields.Add(short)
	noteYield(began, ended)
}

// BackoffUntil returns the word that holds the time, by host.Now, before which no PE may yield.
func BackoffUntil() *atomic.Int64 { return &process.Shared.backoff.until }
