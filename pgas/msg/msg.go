package msg

import (
	"errors"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/pgas"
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
	var p plan
	draw(&p, "msg: Send", t, buf, sending, to, tag)
	_, _ = p.transfer("msg.Send") // a send cannot fail
}

// Recv waits for a message from the member of rank from, and puts it at the start of buf.
func Recv[T any](t *pgas.Team, buf []T, from, tag int) (Status, error) {
	var p plan
	draw(&p, "msg: Recv", t, buf, receiving, from, tag)
	return p.transfer("msg.Recv")
}

// Isend starts a Send. The buffer must stay unchanged until the request is complete.
func Isend[T any](t *pgas.Team, buf []T, to, tag int) *Request {
	r := newRequest("msg: Isend", t, buf, sending, to, tag)
	r.Start()
	return r
}

// Irecv starts a Recv. The buffer must be left alone until the request is complete.
func Irecv[T any](t *pgas.Team, buf []T, from, tag int) *Request {
	r := newRequest("msg: Irecv", t, buf, receiving, from, tag)
	r.Start()
	return r
}

// SendInit returns an inactive request that sends buf each time it is started.
func SendInit[T any](t *pgas.Team, buf []T, to, tag int) *Request {
	return newRequest("msg: SendInit", t, buf, sending, to, tag)
}

// RecvInit returns an inactive request that receives into buf each time it is started.
func RecvInit[T any](t *pgas.Team, buf []T, from, tag int) *Request {
	return newRequest("msg: RecvInit", t, buf, receiving, from, tag)
}

func newRequest[T any](call string, t *pgas.Team, buf []T, d direction, rank, tag int) *Request {
	r := new(Request)
	draw(&r.plan, call, t, buf, d, rank, tag)
	return r
}

// Probe waits for a message that a receive would match, and describes it without
// receiving it. Another goroutine's receive may still take it.
func Probe(t *pgas.Team, from, tag int) (status Status) {
	var p plan
	draw[byte](&p, "msg: Probe", t, nil, receiving, from, tag)
	start, e := diag.Start(), p.endpoint
	e.lock()
	status, found := p.peek()
	if !found {
		status, _ = e.conclude(e.postProbe(&p), "msg.Probe") // a probe cannot fail
	}
	e.unlock()
	p.emit("msg.Probe", Status{Source: status.Source}, start)
	return status
}

// TryProbe is Probe, except that it reports false in place of blocking.
func TryProbe(t *pgas.Team, from, tag int) (status Status, found bool) {
	var p plan
	draw[byte](&p, "msg: TryProbe", t, nil, receiving, from, tag)
	p.endpoint.test(func() bool {
		status, found = p.peek()
		return found
	})
	return status, found
}
