package dist

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/internal/p2p"
)

type servicePhase int

const (
	serving  servicePhase = iota
	draining              // all members have called Close, so only a handler may start a call
)

// serviceCloser is what ends a service.
type serviceCloser struct {
	barrier        *team.CloseBarrier
	cancelHandlers context.CancelFunc
	stopListener   func() // returns once it has ended
	closing        atomic.Bool
	idle           chan struct{} // gets a token when no call is pending, while draining
	closed         chan struct{}
}

var closeServiceKind = team.NewKind("dist.Service.Close")

// openService takes sync steps of a call that has begun.
func openService(parent *team.Team, label name, handle encodedHandler) (*serviceEndpoint, error) {
	wire, err := parent.Split(0, 0)
	if err != nil {
		return nil, err
	}
	e := &serviceEndpoint{
		name: label, job: parent.Job(), wire: wire, handle: handle,
		outboxes: make([]frameOutbox, wire.Size()), room: make(chan struct{}, mostCalls), tasks: make(chan handlerTask),
		pending: map[int]*pendingCall{}, cancels: map[incomingCall]context.CancelFunc{},
	}
	e.barrier, err = parent.NewCloseBarrier()
	if err != nil {
		wire.Free()
		return nil, err
	}
	for range mostCalls {
		e.room <- struct{}{}
	}
	e.idle, e.closed = make(chan struct{}, 1), make(chan struct{})
	e.handlerContext, e.cancelHandlers = context.WithCancel(context.WithValue(context.Background(), inHandler{}, e))
	wire.SetWaitLabel(func() string { return fmt.Sprintf("dist: a long query or answer of a %s", label) })
	wire.Hold(e)

	ctx, cancel := context.WithCancel(context.Background())
	var listener sync.WaitGroup
	listener.Go(func() { p2p.Listen(ctx, wire, batchTag, e.receiveBatch) })
	e.stopListener = func() {
		cancel()
		listener.Wait()
	}
	return e, nil
}

func (e *serviceEndpoint) Close() error {
	again := e.closing.Swap(true)
	switch {
	case again:
		return e.closedError()
	case diag.Panicking():
		return team.CloseDuringPanic(e.close)
	}
	return e.close()
}

func (e *serviceEndpoint) close() error {
	defer close(e.closed)
	defer e.wire.Release()
	registry := e.wire.Registry()
	if err := registry.Deadlock(); err != nil {
		return err
	}
	if err := e.barrier.Await(func() string { return fmt.Sprintf("dist.Close(%s)", e.name) }); err != nil {
		err = fmt.Errorf("dist: PE %d: close a %s: %w", e.job.Rank, e.name, err)
		registry.SetDeadlock(err)
		return err
	}
	e.drain()
	e.stopListener()
	close(e.tasks)
	e.cancelHandlers()
	e.barrier.Free()
	e.wire.Free()
	return nil
}

// drain returns when no call is pending on any member, and none can start. It goes in waves:
// each member waits until it has no call pending, and then publishes how many it has started.
//
// If two waves in a row have the same sum, no member had a call pending at any moment
// between them. Then no handler was running, and only a handler may start a call.
func (e *serviceEndpoint) drain() {
	t := e.wire
	t.Begin(closeServiceKind, nil, team.Args{}, 0)
	t.Detail(e.name)
	defer t.End()
	for last, sum := -2, -1; sum != last; {
		team.Exchange(t, e.awaitIdle())
		last, sum = sum, 0
		for member := range t.Size() {
			sum += *team.PayloadOf[int](t, member)
		}
	}
}

func (e *serviceEndpoint) awaitIdle() (started int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.phase = draining
	for len(e.pending) > 0 {
		e.mu.Unlock()
		_ = park.Receive(context.Background(), e.idle, func() string { // never cancelled
			return fmt.Sprintf("dist.Close(until the handlers of this PE's calls to a %s return)", e.name)
		})
		e.mu.Lock()
	}
	return e.started
}

// noteIfIdle wakes awaitIdle. The lock is held.
func (e *serviceEndpoint) noteIfIdle() {
	if e.phase == draining && len(e.pending) == 0 && len(e.idle) == 0 {
		e.idle <- struct{}{}
	}
}

// failInHandler is for a handler that has called runtime.Goexit or panics. A panic goes
// on, to print its trace and end the process.
func (e *serviceEndpoint) failInHandler() {
	e.wire.Registry().AbandonResources()
	if !diag.Panicking() {
		e.job.Fail(fmt.Sprintf("the handler of a %s called runtime.Goexit", e.name))
	}
	const panicStatus = 2
	e.job.RecordCrash(panicStatus, fmt.Sprintf("PE %d panicked in the handler of a %s", e.job.Rank, e.name))
}

// Finish closes the service at the end of the job. Every body has returned by then, so
// nobody needs the answers that remain.
func (e *serviceEndpoint) Finish() error {
	e.cancelHandlers()
	again := e.closing.Swap(true)
	if again { // another goroutine is closing it
		<-e.closed
		return nil
	}
	return e.close()
}

func (e *serviceEndpoint) Abandon() (atRisk bool) { return false }

func (e *serviceEndpoint) String() string { return string(e.name) }
