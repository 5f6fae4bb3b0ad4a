package p2p

import (
	"sync"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/shm"
)

// endpoint is a PE's side of all its messages, on all teams. Whichever goroutine
// holds the lock moves every transfer on as far as it can go without blocking.
type endpoint struct {
	job   *job.Job
	inbox *shm.Inbox

	mu         sync.Mutex
	closed     bool
	peers      []*peer // by PE; nil until there is traffic
	senders    []*peer // those with a channel to us
	newest     int64   // the latest channel in our inbox that we know
	backlog    []*peer // those with cells that wait for room
	posted     postedQueue
	probes     postedQueue // calls of Probe that wait
	unexpected unexpectedQueue
	table      table
	spare      []*Request // for blocking calls

	unfinished, finished int  // requests
	news                 bool // for other goroutines that wait

	pollers   int
	followers queue[follower]

	helper
	stopOverflowHandler func() // returns once the goroutine has ended
}

// peer is the traffic with one PE.
type peer struct {
	pe   int
	bell park.Eventcount

	out          writer
	spent        int // credit
	refunded     int // at the last look
	chunksSent   int
	declared     []*handle.Type
	unsent       queue[Request] // sends whose cell found no room
	replies      []reply        // likewise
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

func (e *endpoint) peer(pe int) *peer {
	if e.peers[pe] == nil {
		e.peers[pe] = &peer{pe: pe, bell: e.job.Area.Inbox(pe).Event.Eventcount()}
	}
	return e.peers[pe]
}

func (e *endpoint) channelAt(location int) *channel {
	return mem.At[channel](e.job.Bytes(location, mem.Size[channel]()))
}

// connect makes the channel to a peer, and pushes it on that PE's inbox. No channel
// has location 0, since an arena follows its heap.
func (e *endpoint) connect(p *peer) {
	block, err := e.job.Arena.Alloc(mem.Size[channel]())
	if err != nil {
		e.job.Fail(err.Error())
	}
	c, newest := e.channelAt(block.Offset), &e.job.Area.Inbox(p.pe).Newest
	p.out.channel, c.sender = c, e.job.Rank
	for c.older = newest.Load(); !newest.CompareAndSwap(c.older, int64(block.Offset)); {
		c.older = newest.Load()
	}
}

// accept takes in the channels that were pushed since the last call.
func (e *endpoint) accept() {
	newest := e.inbox.Newest.Load()
	for location := newest; location != e.newest; {
		c := e.channelAt(int(location))
		p := e.peer(c.sender)
		p.in.channel, e.senders, location = c, append(e.senders, p), c.older
	}
	e.newest = newest
}

func (e *endpoint) lock() {
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		panic("msg: use of a request after Finalize")
	}
}

// unlock wakes goroutines whose wait may be over. A sleeper arms the bell before
// it takes the lock to look, so it sees our change or we see it armed.
func (e *endpoint) unlock() {
	news := e.news
	e.news = false
	e.mu.Unlock()
	if news {
		e.inbox.Event.Eventcount().Notify()
	}
}

func (e *endpoint) begin(r *Request) {
	r.state, r.status, r.err, r.moved = underway, Status{Source: AnySource}, nil, 0
	e.unfinished++
	if r.direction == Sending {
		e.send(r)
	} else {
		e.receive(r)
	}
}

func (e *endpoint) finish(r *Request) {
	r.state, e.news = complete, true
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

// poll moves transfers on, unless the condition holds already.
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
	e.lock()
	defer e.unlock()
	holds, _ := e.poll(condition)
	e.summonHelper()
	return holds
}
