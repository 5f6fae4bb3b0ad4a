package dist

import (
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

var longDrain = 250 * time.Millisecond

// Drain is a collective call that returns when every item sent to the team's
// mailboxes and maps has been handled, those that handlers sent included. An item
// sent after the sender's Drain has returned is not handled inside the receiver's
// same Drain. Like Team.Barrier, it completes the members' writes, and their handlers'.
//
// A member that has sent must call Drain before any other collective of the team. If a
// handler panics, only its item is lost: a program that recovers must call Drain again.
func Drain(t *pgas.Team) {
	core := (*team.Team)(t).Check("dist: Drain")
	r, _ := core.Router.(*router)
	if r == nil { // on every member, since making a mailbox is collective
		core.Begin(team.DrainKind, nil, team.Args{}, 0)
		core.Job().RMA.Quiet()
		core.Step()
		core.End()
		return
	}

	step := r.interrupted
	r.interrupted = nil
	if step == nil {
		core.Begin(team.DrainKind, nil, team.Args{}, 0)
		step = scheduleStep(core)
	}
	drained := false
	defer func() {
		if !drained {
			r.interrupt(step)
		}
	}()
	r.drain()
	drained, r.unfinished = true, false
	core.SetUndrained(false)

	stopped := step.timer.Stop()
	if stopped {
		core.Step()
	} else {
		<-step.taken
	}
	core.End()
}

// lateStep is Drain's sync step, which finds members that are in another collective. It
// cannot come first, as a member may be in Send and need this PE to handle its items. If it
// came only last, a mismatch would hang. So a timer starts it early in a long Drain.
//
// The timer's goroutine then has the team's sync state to itself, as the call is active,
// and messages go by another team. If a handler panics after that, the step cannot be
// taken back, so the call stays active until another Drain resumes it.
type lateStep struct {
	timer *time.Timer
	taken chan struct{} // closed by the timer's goroutine
}

func scheduleStep(t *team.Team) *lateStep {
	taken := make(chan struct{})
	return &lateStep{time.AfterFunc(longDrain, func() {
		t.StepUnrecorded()
		close(taken)
	}), taken}
}

// interrupt leaves a Drain in which a handler has panicked.
func (r *router) interrupt(step *lateStep) {
	r.unfinished = true
	r.team.SetUndrained(true)
	stopped := step.timer.Stop()
	if stopped {
		r.team.End()
	} else {
		r.interrupted = step
	}
}

// detector detects termination by Mattern's four-counter method, in waves over a
// tree. A PE with empty buffers reports to its parent how many batches its subtree
// has ever posted and handled. The root then starts another wave, or ends the Drain.
//
// It ends it when this wave's posted equals the last wave's handled. Counters only
// grow, so at any moment between the waves, last handled ≤ handled ≤ posted ≤ this
// posted. If all four are equal, no batch was in transit at that moment, and no PE
// had run a handler since it reported empty buffers. The last wave may belong to the
// previous Drain: equality then means that no PE had anything to post.
type detector struct {
	own         tally
	children    tally // the sum of this wave's reports
	reports     int
	reported    bool // in this wave
	order       kind // againKind or doneKind once the wave has ended, or else 0
	lastHandled int  // at the root
}

// tally counts batches of items.
type tally struct{ posted, handled int }

func (t tally) plus(u tally) tally { return tally{t.posted + u.posted, t.handled + u.handled} }

// noteControl records a message of the detector's. A report may come before Drain is called.
func (d *detector) noteControl(h *header) {
	if h.kind != reportKind {
		d.order = h.kind
		return
	}
	d.children = d.children.plus(h.tally)
	d.reports++
}

const fanOut = 8

func (r *router) parent() int { return (r.rank - 1) / fanOut }

// childRanks returns the first child, and the rank after the last.
func (r *router) childRanks() (first, end int) {
	return min(r.rank*fanOut+1, r.size), min((r.rank+1)*fanOut+1, r.size)
}

func (r *router) drain() {
	defer r.team.Suspend()() // handlers compute, and the waits for messages are calls of their own
	first, end := r.childRanks()
	for done := false; !done; {
		r.flush()
		switch {
		case r.poll(): // handlers may have filled buffers
			if r.team.Job().RMA.Distributed() {
				r.followOwnItems()
			}
		case r.order != 0:
			for child := first; child < end; child++ {
				r.post(child, r.newBatch(child, header{kind: r.order}))
			}
			done = r.order == doneKind
			r.order, r.reported = 0, false
		case !r.reported && r.reports == end-first:
			r.report()
		default:
			r.await(blockage{member: everyone}, nil)
		}
	}

	// Nothing more comes with this tag. What a faster member sends from now on has
	// the other tag, and waits in msg.
	r.inbox.close()
	r.epoch++
	for to := range r.routes {
		for oldest := r.routes[to].reap(); oldest != nil; oldest = r.routes[to].reap() {
			_ = msg.WaitAll(oldest) // a send cannot fail
		}
	}
}

// ownBurst is how long a PE may handle only what it sends to itself. In a job of several
// nodes, to look for other members' batches polls the network, at the cost of a system call.
const ownBurst = 100 * time.Microsecond

// followOwnItems handles the items that handlers have sent to the caller, and theirs in turn.
func (r *router) followOwnItems() {
	r.flush()
	if len(r.routes[r.rank].queue) == 0 {
		return
	}
	for start := host.Now(); r.pollOwn() && host.Now()-start < ownBurst; {
		r.flush()
	}
}

func (r *router) report() {
	r.team.Job().RMA.Quiet() // no handler runs after a PE's last report
	total := r.children.plus(r.own)
	r.children, r.reports, r.reported = tally{}, 0, true
	if r.rank != 0 {
		r.post(r.parent(), r.newBatch(r.parent(), header{kind: reportKind, tally: total}))
		return
	}
	r.order = againKind
	if total.posted == r.lastHandled {
		r.order = doneKind
	}
	r.lastHandled = total.handled
}
