package p2p

import (
	"sync"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/shm"
)

// endpoint is a PE's side of all its messages, on all teams. Whichever goroutine
// holds the lock advances every transfer as far as it can go without blocking.
type endpoint struct {
	job   *job.Job
	inbox *shm.Inbox

	mu         sync.Mutex
	closed     bool
	peers      []*peer // by PE; nil until there is traffic
	senders    []*peer // those with a channel to us
	newest     int64   // global offset of the latest channel that accept has seen
	backlog    []*peer // those with cells that wait for room
	posted     postedQueue
	probes     postedQueue // calls of Probe that wait
	unexpected unexpectedQueue
	table      requestTable
	spare      []*Request // for blocking calls

	unfinished, finished int  // numbers of requests
	mustNotify           bool // a request completed, so unlock must notify waiters

	pollers   int
	followers queue[follower]

	progressGoroutine
	stopOverflowHandler func() // returns once the goroutine has ended
}

// peer is the state of the traffic with one PE.
type peer struct {
	pe     int
	remote bool // it is on another node
	rma    *rma.Endpoint
	event  park.Eventcount

	out          writer
	spent        int // credit
	refunded     int // cached copy of out.released
	chunksSent   int
	declared     []*handle.Type
	unsent       queue[Request] // sends whose cell found no room
	replies      []reply        // rendezvous replies that found no room
	streams      queue[Request] // sends that go in chunks, one after another
	backlogged   bool
	overflowedAt int // the ring's limit when we last reported it full

	in           reader
	types        []declaration
	unexpected   queue[unexpected] // its part of the unexpected queue
	lastReported int               // in.reported, as drainIdleRings last saw it
}

// Open gives the PE an endpoint, in j.Endpoint.
func Open(j *job.Job) {
	e := &endpoint{job: j, inbox: j.Area.Inbox(j.Rank), peers: make([]*peer, j.Size)}
	e.startOverflowHandler()
	j.Endpoint = e
}

// Close reports the messages that nobody received. Every PE must have made its last send
// and then called Quiet, and the arenas must still be allocated.
func (e *endpoint) Close() {
	e.stopOverflowHandler()
	e.lock()
	defer e.unlock()
	e.accept()
	for _, p := range e.senders {
		for p.in.ready() {
			e.drain(p)
		}
		if p.remote {
			e.dropShadow(p)
		}
	}
	for _, p := range e.peers {
		if p != nil {
			e.reportLeftovers(p)
		}
	}
	e.closed = true
	if e.resume != nil {
		e.stop()
		close(e.resume)
	}
}

func (e *endpoint) peer(pe int) *peer {
	if e.peers[pe] == nil {
		e.peers[pe] = e.newPeer(pe)
	}
	return e.peers[pe]
}

func (e *endpoint) newPeer(pe int) *peer {
	return &peer{
		pe: pe, remote: !e.job.RMA.Local(pe), rma: e.job.RMA,
		event: e.job.Area.Inbox(pe).Event.Eventcount(), out: writer{limit: ringSize},
	}
}

func (e *endpoint) lock() {
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		panic("msg: use of a request after Finalize")
	}
}

// unlock wakes goroutines whose wait may be over. A waiter registers with the eventcount
// before it takes the lock to test, so either it sees our change or we see the waiter.
func (e *endpoint) unlock() {
	mustNotify := e.mustNotify
	e.mustNotify = false
	e.mu.Unlock()
	if mustNotify {
		e.inbox.Event.Eventcount().Notify()
	}
}

func (e *endpoint) begin(r *Request) {
	r.state, r.status, r.err, r.moved = inProgress, Status{Source: AnySource}, nil, 0
	e.unfinished++
	if r.direction == Sending {
		e.send(r)
	} else {
		e.receive(r)
	}
}

func (e *endpoint) finish(r *Request) {
	r.state, e.mustNotify = complete, true
	e.unfinished--
	e.finished++
	if r.follower != nil {
		e.wake(r.follower)
	}
}

// progress reports whether anything moved.
func (e *endpoint) progress() (moved bool) {
	e.accept()
	for _, p := range e.senders {
		moved = e.drain(p) || moved
	}
	return len(e.backlog) > 0 && e.flushBacklog() || moved
}

// poll makes progress, unless the condition holds already.
func (e *endpoint) poll(condition func() bool) (holds, moved bool) {
	e.polls++
	if condition() {
		return true, false
	}
	moved = e.progress()
	return moved && condition(), moved
}

// test polls once. The condition runs under the lock.
func (e *endpoint) test(condition func() bool) bool {
	if e.job.RMA.Distributed() {
		e.job.RMA.Poll()
	}
	e.lock()
	defer e.unlock()
	holds, _ := e.poll(condition)
	e.ensureProgress()
	return holds
}
