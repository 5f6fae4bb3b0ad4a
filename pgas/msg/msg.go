package msg

import (
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/p2p"
)

// The wildcards of a receive. Neither is -1, which is what Team.Translate and
// Team.WorldRank return for nobody.
const (
	AnySource = p2p.AnySource
	AnyTag    = p2p.AnyTag
)

// The errors of a receive. They come wrapped, with both sides named.
var (
	ErrTooLong  = p2p.ErrTooLong  // the message is longer than the buffer
	ErrType     = p2p.ErrType     // the message is of another element type
	ErrCanceled = p2p.ErrCanceled // the receive was canceled
)

// Status describes a message.
type Status struct {
	Source int // the sender's rank in the team
	Tag    int
	Count  int // the elements in it
}

// Send sends buf to the member of rank to, and returns when buf may be reused.
func Send[T any](t *pgas.Team, buf []T, to, tag int) { p2p.Send((*team.Team)(t), buf, to, tag) }

// Recv waits for a message from the member of rank from, and puts it at the start of buf.
func Recv[T any](t *pgas.Team, buf []T, from, tag int) (Status, error) {
	status, err := p2p.Recv((*team.Team)(t), buf, from, tag)
	return Status(status), err
}

// RecvSlice is Recv for a message of unknown length, which it returns in a new slice.
// It matches the message before it allocates, so no other goroutine can take it in
// between, as one can between a Probe and a Recv. After [ErrType] the slice is nil.
func RecvSlice[T any](t *pgas.Team, from, tag int) ([]T, Status, error) {
	data, status, err := p2p.RecvSlice[T]((*team.Team)(t), from, tag)
	return data, Status(status), err
}

// Isend starts a Send. The buffer must stay unchanged until the request is complete.
func Isend[T any](t *pgas.Team, buf []T, to, tag int) *Request {
	r := (*Request)(p2p.NewRequest("msg: Isend", (*team.Team)(t), buf, p2p.Sending, to, tag))
	r.Start()
	return r
}

// Irecv starts a Recv. The buffer must be left alone until the request is complete.
func Irecv[T any](t *pgas.Team, buf []T, from, tag int) *Request {
	r := (*Request)(p2p.NewRequest("msg: Irecv", (*team.Team)(t), buf, p2p.Receiving, from, tag))
	r.Start()
	return r
}

// SendInit returns an inactive request that sends buf each time it is started.
func SendInit[T any](t *pgas.Team, buf []T, to, tag int) *Request {
	return (*Request)(p2p.NewRequest("msg: SendInit", (*team.Team)(t), buf, p2p.Sending, to, tag))
}

// RecvInit returns an inactive request that receives into buf each time it is started.
func RecvInit[T any](t *pgas.Team, buf []T, from, tag int) *Request {
	return (*Request)(p2p.NewRequest("msg: RecvInit", (*team.Team)(t), buf, p2p.Receiving, from, tag))
}

// Probe waits for a message that a receive would match, and describes it without
// receiving it. Another goroutine's receive may still take it: to receive
// a message of unknown length, use [RecvSlice].
func Probe(t *pgas.Team, from, tag int) (status Status) {
	return Status(p2p.Probe((*team.Team)(t), from, tag))
}

// TryProbe is Probe, except that it reports false in place of blocking.
func TryProbe(t *pgas.Team, from, tag int) (status Status, found bool) {
	s, found := p2p.TryProbe((*team.Team)(t), from, tag)
	return Status(s), found
}
