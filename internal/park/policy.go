package park

import (
	"sync/atomic"
	"time"
)

// Job is what waits need to know about the job.
type Job struct {
	PEs            int
	Oversubscribed bool          // PEs outnumber cores
	UnderQuota     bool          // a CPU quota cannot keep every PE running
	Backoff        *YieldBackoff // if nil, waits never yield
	Network        Network       // nil if the job has one node
}

// process is the state of this process's waits. Until Configure they park at once.
var process = struct {
	policy
	coreBusy atomic.Bool // the last yield found another thread waiting for this core
	queues   futexQueues
	silent   EventcountStorage // never notified; see Poll
}{policy: policyFor(Job{Oversubscribed: true}), queues: futexQueues{byWord: map[*atomic.Uint32]futexQueue{}}}

// Configure fits waits to the job. It is called once, while no other goroutine waits.
func Configure(j Job) { process.policy = policyFor(j) }

// policy says how long each phase of a wait lasts.
type policy struct {
	Job
	spins              bool          // on memory alone
	slowYield          time.Duration // a yield this long starts a back-off
	parkAfter          time.Duration // a wait this long stops yielding
	recordAfter        time.Duration // a wait this long enters the wait table
	minSleep, maxSleep time.Duration // between timed polls
}

func policyFor(j Job) policy {
	pes := time.Duration(j.PEs)
	p := policy{Job: j, spins: !j.Oversubscribed && j.Network == nil, recordAfter: 20 * time.Millisecond}
	// These grow with the job, so that a thousand idle PEs do not fill a core.
	p.minSleep, p.maxSleep = time.Millisecond+pes*50*time.Microsecond, 50*time.Millisecond+pes*200*time.Microsecond
	// This allows for every PE waking and running once, or parking would make yields look slow.
	p.slowYield = 500*time.Microsecond + pes*25*time.Microsecond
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
