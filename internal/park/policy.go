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

// policy says how long each phase of a wait lasts.
type policy struct {
	Job
	spins              bool // on memory alone
	yields             bool
	naps               bool          // see shareCore
	twoToACore         bool          // oversubscribed, with at most two PEs to a core
	fewToACore         bool          // the same, with four
	slowYield          time.Duration // a yield this long starts a back-off
	parkAfter          time.Duration // a wait this long stops yielding
	napFor             time.Duration // a wait this long stops napping
	recordAfter        time.Duration // a wait this long enters the wait table
	minSleep, maxSleep time.Duration // between timed polls
}

// While a PE yields or naps, Go's sysmon thread interrupts it 100 times a second. With more
// PEs to a core than this, that could fill the core, so waits park at once.
const maxYieldersPerCore = 256

func policyFor(j Job) policy {
	pes := time.Duration(j.PEs)
	p := policy{Job: j, spins: !j.Oversubscribed && j.Network == nil}
	huge := j.PEs > maxYieldersPerCore*j.Cores
	p.yields = canYield && j.Shared != nil && !huge
	p.naps = p.yields && j.Oversubscribed
	p.twoToACore, p.fewToACore = p.naps && j.PEs <= 2*j.Cores, p.naps && j.PEs <= 4*j.Cores
	// These grow with the job, so that a thousand idle PEs do not fill a core.
	p.minSleep, p.maxSleep = time.Millisecond+pes*50*time.Microsecond, 50*time.Millisecond+pes*500*time.Microsecond
	if huge {
		// Here every wait is long. Were all to poll early, the polls would make them longer still.
		p.minSleep = p.maxSleep
	}
	// This allows for every PE running once.
	p.slowYield = 500*time.Microsecond + pes*25*time.Microsecond
	p.napFor = diag.NapTime(j.PEs)
	p.recordAfter = max(20*time.Millisecond, pes*250*time.Microsecond)
	// Under a quota, even polling on an idle core takes time from the PEs that compute,
	// so a wait polls only for about as long as a sleep and a wake-up take.
	switch {
	case !j.UnderQuota:
		p.parkAfter = p.slowYield // by then a wake-up is a small part of the wait
	case j.Oversubscribed:
		p.parkAfter = 2*spinFor + pes*2*contextSwitch // every PE needs to run once
	default:
		p.parkAfter = 2 * spinFor
	}
	return p
}
