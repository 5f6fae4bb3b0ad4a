// Package p2p is the point-to-point engine behind package msg, which documents its
// calls. It lies below package pgas because every PE needs an endpoint from Init to
// Finalize, even one that never calls msg: its peers may send to it.
package p2p

import (
	"errors"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/team"
)

// The wildcards of a receive.
const (
	AnySource = -2
	AnyTag    = -2
)

// The errors of a receive.
var (
	ErrTooLong  = errors.New("msg: message is longer than the buffer")
	ErrType     = errors.New("msg: message is of another element type")
	ErrCanceled = errors.New("msg: receive was canceled")
)

// Status describes a message.
type Status struct{ Source, Tag, Count int }

// Send is a blocking send.
func Send[T any](t *team.Team, buf []T, to, tag int) {
	var op operation
	checkOperation(&op, "msg: Send", t, buf, Sending, to, tag)
	_, _ = op.runBlocking("msg.Send") // a send cannot fail
}

// Recv is a blocking receive.
func Recv[T any](t *team.Team, buf []T, from, tag int) (Status, error) {
	var op operation
	checkOperation(&op, "msg: Recv", t, buf, Receiving, from, tag)
	return op.runBlocking("msg.Recv")
}

// RecvSlice is a blocking receive into a new slice.
func RecvSlice[T any](t *team.Team, from, tag int) (data []T, status Status, err error) {
	var op operation
	checkOperation[T](&op, "msg: RecvSlice", t, nil, Receiving, from, tag)
	op.allocate = func(count int) []byte {
		data = make([]T, count)
		return mem.Bytes(data)
	}
	status, err = op.runBlocking("msg.RecvSlice")
	return data, status, err
}

// NewRequest returns an inactive request, or panics in the name of call.
func NewRequest[T any](call string, t *team.Team, buf []T, d Direction, rank, tag int) *Request {
	r := new(Request)
	checkOperation(&r.operation, call, t, buf, d, rank, tag)
	return r
}

// Probe waits for a matching message, and leaves it in the unexpected queue.
func Probe(t *team.Team, from, tag int) Status {
	var op operation
	checkOperation[byte](&op, "msg: Probe", t, nil, Receiving, from, tag)
	call, e := profile.Begin("msg.Probe"), op.endpoint
	e.lock()
	status, found := op.peek()
	if !found {
		status, _ = e.awaitSpare(e.postProbe(&op), "msg.Probe") // a probe cannot fail
	}
	e.unlock()
	op.finish(call, Status{Source: status.Source})
	return status
}

// TryProbe is Probe, except that it reports false in place of blocking.
func TryProbe(t *team.Team, from, tag int) (status Status, found bool) {
	var op operation
	checkOperation[byte](&op, "msg: TryProbe", t, nil, Receiving, from, tag)
	op.endpoint.test(func() bool {
		status, found = op.peek()
		return found
	})
	return status, found
}
