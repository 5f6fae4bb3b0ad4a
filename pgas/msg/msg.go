package msg

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/elem"
	"github.com/goshmem/goshmem/internal/observe"
	"github.com/goshmem/goshmem/internal/raw"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/team"
)

// The wildcards of a receive. Neither is -1, which is what Team.Translate and
// Team.WorldRank return for nobody.
const (
	AnySource = -2
	AnyTag    = -2
)

// The errors of a receive. They come wrapped, with both sides named.
var (
	ErrTooLong  = errors.New("msg: message is longer than the buffer")
	ErrType     = errors.New("msg: message is of another element type")
	ErrCanceled = errors.New("msg: receive was canceled")
)

// Status describes a message.
type Status struct {
	Source int // the sender's rank in the team
	Tag    int
	Count  int // the elements in it
}

// Send sends buf to the member of rank to, and returns when buf may be reused.
func Send[T any](t *pgas.Team, buf []T, to, tag int) {
	_, _ = transfer("msg.Send", sending("msg: Send", t, buf, to, tag)) // a send cannot fail
}

// Recv waits for a message from the member of rank from, and puts it at the start of buf.
func Recv[T any](t *pgas.Team, buf []T, from, tag int) (Status, error) {
	return transfer("msg.Recv", receiving("msg: Recv", t, buf, from, tag))
}

// Isend starts a Send. The buffer must stay unchanged until the request is complete.
func Isend[T any](t *pgas.Team, buf []T, to, tag int) *Request {
	return started(sending("msg: Isend", t, buf, to, tag))
}

// Irecv starts a Recv. The buffer must be left alone until the request is complete.
func Irecv[T any](t *pgas.Team, buf []T, from, tag int) *Request {
	return started(receiving("msg: Irecv", t, buf, from, tag))
}

// SendInit returns an inactive request that sends buf each time it is started.
func SendInit[T any](t *pgas.Team, buf []T, to, tag int) *Request {
	return &Request{plan: sending("msg: SendInit", t, buf, to, tag)}
}

// RecvInit returns an inactive request that receives into buf each time it is started.
func RecvInit[T any](t *pgas.Team, buf []T, from, tag int) *Request {
	return &Request{plan: receiving("msg: RecvInit", t, buf, from, tag)}
}

// Probe waits for a message that a receive would match, and describes it without
// receiving it. Another goroutine's receive may still take it.
func Probe(t *pgas.Team, from, tag int) (status Status) {
	p := receiving[byte]("msg: Probe", t, nil, from, tag)
	start := observe.Start()
	_ = p.endpoint.await(context.Background(), func() (found bool) { // never cancelled
		status, found = p.peek()
		return found
	}, func() string { return "msg.Probe(" + p.address() + ")" })
	p.emit("msg.Probe", status, start)
	return status
}

// TryProbe is Probe, except that it reports false in place of blocking.
func TryProbe(t *pgas.Team, from, tag int) (status Status, found bool) {
	p := receiving[byte]("msg: TryProbe", t, nil, from, tag)
	p.endpoint.test(func() bool {
		status, found = p.peek()
		return found
	})
	return status, found
}

func started(p plan) *Request {
	r := &Request{plan: p}
	r.Start()
	return r
}

var spareRequests = sync.Pool{New: func() any { return new(Request) }}

func transfer(kind string, p plan) (Status, error) {
	start := observe.Start()
	r := spareRequests.Get().(*Request)
	r.plan = p
	if !p.endpoint.begin(r, true) {
		_ = p.endpoint.await(context.Background(), r.retire, func() string { return r.describe(kind) }) // never cancelled
	}
	status, err := r.status, r.err
	r.plan, r.state = plan{}, inactive
	spareRequests.Put(r)
	p.emit(kind, status, start)
	return status, err
}

func sending[T any](call string, t *pgas.Team, buf []T, to, tag int) plan {
	p := newPlan(call, t, buf, to, tag)
	if p.isSend = true; to == AnySource || tag == AnyTag {
		panic(fmt.Sprintf("%s: only a receive may use a wildcard (rank %d, tag %d)", call, to, tag))
	}
	return p
}

func receiving[T any](call string, t *pgas.Team, buf []T, from, tag int) plan {
	return newPlan(call, t, buf, from, tag)
}

var lastType atomic.Pointer[elem.Type]

func newPlan[T any](call string, t *pgas.Team, buf []T, rank, tag int) plan {
	core := (*team.Team)(t).Check(call)
	pe := AnySource
	if rank != AnySource {
		if pe = core.WorldRank(rank); pe < 0 {
			panic(fmt.Sprintf("%s: no rank %d in a team of %d", call, rank, core.Size()))
		}
	}
	if tag < 0 && tag != AnyTag {
		panic(fmt.Sprintf("%s: tag %d is negative", call, tag))
	}
	typ := lastType.Load()
	if !elem.Is[T](typ) {
		typ = elem.Of[T](call)
		lastType.Store(typ)
	}
	return plan{endpoint: endpointOf(core.Job()), team: core, pe: pe, tag: tag, typ: typ, buf: raw.Bytes(buf), count: len(buf)}
}
