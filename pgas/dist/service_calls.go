package dist

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/internal/codec"
	"github.com/goshmem/goshmem/pgas/internal/remote"
)

// A call is these frames, which reach each side in the order they were sent:
//
//	caller                    target
//	query             →       starts the handler
//	cancel            →       cancels its context, if it has not ended    only if the caller gives up
//	                  ←       cancelSeen, for each cancel
//	                  ←       answer or failure, when the handler has ended
//
// The call is pending until the caller has every frame that it is owed. So a running
// handler, and any frame in transit, belongs to a call that is pending on some member.

// serviceEndpoint is one member's part of a service. It deals in encoded values.
type serviceEndpoint struct {
	name     name
	job      *job.Job
	wire     *team.Team // a private duplicate, whose messages no user's receive can match
	handle   encodedHandler
	outboxes []frameOutbox // by rank
	room     chan struct{} // a token for each call that may start
	woken    atomic.Int32  // goroutines that the listener has made runnable, and that have yet to run

	handlerContext context.Context
	tasks          chan handlerTask // to an idle worker
	idleWorkers    atomic.Int32
	serviceCloser

	mu       sync.Mutex
	phase    servicePhase
	started  int // calls so far, which numbers them
	pending  map[int]*pendingCall
	handlers int // that are running
	cancels  map[incomingCall]context.CancelFunc
}

type encodedHandler func(ctx context.Context, from int, query []byte) (answer []byte, err error)

// mostCalls bounds memory at the caller. A limit on a target's handlers would deadlock nested calls.
const mostCalls = 1024

// inHandler is the key under which a handler's context holds its endpoint.
type inHandler struct{}

type pendingCall struct {
	done     chan struct{} // gets a token with the result
	tookRoom bool

	// The endpoint's lock guards the rest, until done.
	owed      int // frames
	answered  bool
	abandoned bool
	answer    []byte
	err       error
}

var spareCalls = sync.Pool{New: func() any { return &pendingCall{done: make(chan struct{}, 1)} }}

// incomingCall names a call at its target.
type incomingCall struct{ from, id int }

var errorCodec = codec.For[remote.Error]("dist")

// call encodes its query only once it has room, so that calls which wait hold no copy.
func (e *serviceEndpoint) call(ctx context.Context, to int, encode func() ([]byte, error)) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pe := e.wire.WorldRank(to)
	var query []byte
	if observed := profile.Begin("dist.Call"); observed != nil {
		defer func() {
			observed.Team, observed.Peer, observed.Bytes = e.wire.ID(), pe, len(query)
			observed.Finish()
		}()
	}
	c, within := spareCalls.Get().(*pendingCall), ctx.Value(inHandler{})
	c.tookRoom, c.owed = within == nil, 1
	if c.tookRoom {
		describe := func() string { return fmt.Sprintf("dist.Call(until one of %d earlier calls has ended)", mostCalls) }
		if err := park.Receive(ctx, e.room, describe); err != nil {
			return nil, err
		}
	}
	admitted := false
	defer func() { // encode may panic
		if !admitted {
			e.returnRoom(c)
		}
	}()
	query, err := encode()
	if err != nil {
		return nil, err
	}
	id, admitted := e.admit(c, within == e)
	if !admitted {
		return nil, e.closedError()
	}
	kind := queryFrame
	if ctx.Done() != nil {
		kind = cancellableQueryFrame
	}
	e.send(to, kind, id, query)

	err = park.Receive(ctx, c.done, func() string { return fmt.Sprintf("dist.Call(to PE %d, %s)", pe, e.name) })
	if err != nil && e.abandon(c) {
		e.sendAtOnce(to, cancelFrame, id)
		return nil, err
	}
	if err != nil {
		<-c.done
	}
	e.woken.Add(-1)
	answer, err := c.answer, c.err
	*c = pendingCall{done: c.done}
	spareCalls.Put(c)
	return answer, err
}

func (e *serviceEndpoint) closedError() error {
	return fmt.Errorf("dist: the %s is closed%.0w", e.name, fs.ErrClosed) // its text speaks of a file
}

// admit takes only nested calls while draining, since a steady load of others would keep Close
// from ending. A context can outlive its handler, so one must also be running.
func (e *serviceEndpoint) admit(c *pendingCall, nested bool) (id int, admitted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.phase == draining && (!nested || e.handlers == 0) {
		return 0, false
	}
	e.started++
	e.pending[e.started] = c
	return e.started, true
}

func (e *serviceEndpoint) returnRoom(c *pendingCall) {
	if c.tookRoom {
		e.room <- struct{}{}
	}
}

// abandon reports false if the result has come after all.
func (e *serviceEndpoint) abandon(c *pendingCall) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !c.answered {
		c.abandoned = true
		c.owed++
	}
	return c.abandoned
}

// receive acts on a frame, on the listener. It never waits.
func (e *serviceEndpoint) receive(from int, f frame) {
	switch f.kind {
	case queryFrame, cancellableQueryFrame:
		e.startHandler(from, f)
	case cancelFrame:
		e.mu.Lock()
		cancel := e.cancels[incomingCall{from, f.id}]
		e.mu.Unlock()
		if cancel != nil {
			cancel()
		}
		e.sendAtOnce(from, cancelSeenFrame, f.id)
	case cancelSeenFrame:
		e.mu.Lock()
		e.settle(f.id)
		e.mu.Unlock()
	case answerFrame, failureFrame:
		if f.isLong() {
			go e.complete(from, f)
		} else {
			e.complete(from, f)
		}
	}
}

// complete gives a call its result.
func (e *serviceEndpoint) complete(from int, f frame) {
	answer := e.bodyOf(from, f)
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.pending[f.id]
	if f.kind == answerFrame {
		c.answer = answer
	} else if c.err == nil { // or else the handler ran here, and has left the error itself
		failure := new(remote.Error)
		errorCodec.MustDecode("dist: Call", answer, failure)
		c.err = failure
	}
	c.answered = true
	e.returnRoom(c)
	e.settle(f.id)
	if !c.abandoned {
		e.woken.Add(1)
		c.done <- struct{}{} // last, since the caller then reuses c
	}
}

// settle counts off a frame that a call was owed. The lock is held.
func (e *serviceEndpoint) settle(id int) {
	c := e.pending[id]
	c.owed--
	if c.owed == 0 {
		delete(e.pending, id)
		e.noteIfIdle()
	}
}

func (e *serviceEndpoint) startHandler(from int, f frame) {
	ctx, cancel := context.WithCancel(e.handlerContext)
	e.mu.Lock()
	e.handlers++
	if f.kind == cancellableQueryFrame {
		e.cancels[incomingCall{from, f.id}] = cancel
	}
	e.mu.Unlock()
	e.woken.Add(1)
	task := handlerTask{ctx, cancel, from, f}
	select {
	case e.tasks <- task:
	default:
		go e.work(task)
	}
}

type handlerTask struct {
	ctx    context.Context
	cancel context.CancelFunc
	from   int
	query  frame
}

// Workers are kept, since a new goroutine must grow its stack, which is a sixth of a short call.
const mostIdleWorkers = 64

// work runs one handler after another, until the service is closed or enough workers are idle.
func (e *serviceEndpoint) work(task handlerTask) {
	for more := true; more; {
		e.woken.Add(-1)
		answer, err := e.runHandler(task.ctx, task.from, e.bodyOf(task.from, task.query))
		task.cancel()
		e.reply(incomingCall{task.from, task.query.id}, answer, err)

		more = e.idleWorkers.Add(1) <= mostIdleWorkers
		if more {
			task, more = <-e.tasks
		}
		e.idleWorkers.Add(-1)
	}
}

// runHandler fails the job if the handler does not return, since its caller would wait for ever.
func (e *serviceEndpoint) runHandler(ctx context.Context, from int, query []byte) (answer []byte, err error) {
	returned := false
	defer func() {
		if !returned {
			e.failInHandler()
		}
	}()
	answer, err = e.handle(ctx, from, query)
	returned = true
	return answer, err
}

// reply counts the handler as ended first: its call may cease to be pending as soon as it is sent.
func (e *serviceEndpoint) reply(to incomingCall, answer []byte, err error) {
	kind := answerFrame
	if err != nil {
		err = fmt.Errorf("PE %d: %w", e.job.Rank, err)
		failure := remote.ErrorOf(err)
		kind = failureFrame
		answer, _ = errorCodec.Append(nil, &failure) // only a text of 2 GiB could fail
	}
	e.mu.Lock()
	e.handlers--
	delete(e.cancels, to)
	if err != nil && to.from == e.wire.Rank() {
		e.pending[to.id].err = err
	}
	e.mu.Unlock()
	e.send(to.from, kind, to.id, answer)
}
