package park

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
)

// Job is what waits need to know about the job.
type Job struct {
	PEs, Cores     int
	Oversubscribed bool    // PEs outnumber cores
	UnderQuota     bool    // a CPU quota cannot keep every PE running
	Shared         *Shared // if nil, waits never yield
	Network        Network // nil if the job has one node
}

// Shared is what the waits of a host's PEs keep in shared memory. It starts zeroed.
type Shared struct {
	backoff yieldBackoff
	loads   coreLoads
}

// process is the state of this process's waits. Until Configure they park at once.
var process = struct {
	policy
	coreBusy    atomic.Bool  // the last yield found another thread waiting for this core
	fastYields  atomic.Int64 // since the last slow one
	waiters     atomic.Int32 // goroutines in Until, if waits nap
	silentUntil atomic.Int64 // by host.Now; see expectSilentWritesFor
	balancer    balancer
	queues      futexQueues
	silent      EventcountStorage // never notified; see Poll
}{policy: policyFor(Job{Oversubscribed: true}), queues: futexQueues{byWord: map[*atomic.Uint32]futexQueue{}}}

// Configure fits waits to the job. It is called once, while no other goroutine waits.
func Configure(j Job) { process.policy = policyFor(j) }

// RecordAfter changes how long a wait lasts before it enters the wait table, which allocates.
// It is for tests that count allocations, and is called while no other goroutine waits.
func RecordAfter(d time.Duration) (undo func()) {
	before := process.recordAfter
	process.recordAfter = d
	return func() { process.recordAfter = before }
}

// policy says how a wait goes. Beside a CPU-bound process, yieldBackoff overrides it.
type policy struct {
	Job
	phases
	twoToACore         bool          // oversubscribed, with at most two PEs to a core
	fewToACore         bool          // the same, with four
	slowYield          time.Duration // a yield this long starts a back-off
	napFor             time.Duration // a wait this long stops napping
	recordAfter        time.Duration // a wait this long enters the wait table
	minSleep, maxSleep time.Duration // between timed polls
}

// phases are what a wait does before it parks.
type phases struct {
	spins     bool // on memory alone
	yields    bool
	naps      bool          // see shareCore
	parkAfter time.Duration // a wait this long stops yielding
}

// While a PE yields or naps, Go's sysmon thread interrupts it 100 times a second. With more
// PEs to a core than this, that could fill the core.
const maxYieldersPerCore = 256

func (j Job) isHuge() bool { return j.PEs > maxYieldersPerCore*j.Cores }

// phasesFor is the table of waits in docs/architecture.md. By the time of a slow yield, a
// wake-up is a small part of the wait. But under a quota even polling on an idle core takes
// time from the PEs that compute, so there a wait polls only for as long as a wake-up takes.
func phasesFor(j Job, slowYield time.Duration) phases {
	oneTurnEach := time.Duration(j.PEs) * 2 * contextSwitch
	switch {
	case j.isHuge():
		return phases{}
	case j.Oversubscribed && j.UnderQuota:
		return phases{yields: true, naps: true, parkAfter: 2*spinFor + oneTurnEach}
	case j.Oversubscribed:
		return phases{yields: true, naps: true, parkAfter: slowYield}
	case j.UnderQuota:
		return phases{spins: true, yields: true, parkAfter: 2 * spinFor}
	default:
		return phases{spins: true, yields: true, parkAfter: slowYield}
	}
}

// policyFor lets the times grow with the job, so that a thousand idle PEs do not fill a core.
func policyFor(j Job) policy {
	pes := time.Duration(j.PEs)
	p := policy{
		Job:         j,
		slowYield:   500*time.Microsecond + pes*25*time.Microsecond, // every PE may run once
		napFor:      diag.NapTime(j.PEs),
		recordAfter: max(20*time.Millisecond, pes*250*time.Microsecond),
		minSleep:    time.Millisecond + pes*50*time.Microsecond,
		maxSleep:    50*time.Millisecond + pes*500*time.Microsecond,
	}
	p.phases = phasesFor(j, p.slowYield)
	if j.Network != nil {
		p.spins = false // pollNetwork takes its place
	}
	if !canYield || j.Shared == nil {
		p.yields, p.naps = false, false
	}
	if j.isHuge() {
		p.minSleep = p.maxSleep // every wait is long, and early polls would make them longer still
	}
	p.twoToACore, p.fewToACore = p.naps && j.PEs <= 2*j.Cores, p.naps && j.PEs <= 4*j.Cores
	return p
}
