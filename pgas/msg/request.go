package msg

import (
	"context"
	"errors"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas/internal/p2p"
)

// Request is a send or a receive. It is active from its start until a Wait or a
// successful Test has seen it complete, and can then be started again, any number
// of times, without allocating.
type Request p2p.Request

// Start starts an inactive request. Starting an active one panics.
func (r *Request) Start() { (*p2p.Request)(r).Start() }

// Wait blocks until the request is complete, and returns its result. An inactive
// request returns its last result at once.
func (r *Request) Wait() (Status, error) { return r.WaitContext(context.Background()) }

// WaitContext is Wait, except that it gives up when ctx is done. The request then
// stays active: wait again, or cancel it.
func (r *Request) WaitContext(ctx context.Context) (status Status, err error) {
	s, err := (*p2p.Request)(r).Wait(ctx)
	return Status(s), err
}

// Test reports whether Wait would return at once, and never blocks.
func (r *Request) Test() bool { return (*p2p.Request)(r).Test() }

// Cancel withdraws a receive that no message has matched, and reports whether it
// did. Wait then returns ErrCanceled. A send cannot be canceled.
func (r *Request) Cancel() bool { return (*p2p.Request)(r).Cancel() }

// StartAll starts the requests in order.
func StartAll(requests ...*Request) {
	for _, r := range requests {
		r.Start()
	}
}

// WaitAll waits for all requests, and returns their errors, joined. Each one's
// Wait then returns its own result. Nil requests are skipped.
func WaitAll(requests ...*Request) error {
	var errs []error
	for _, r := range requests {
		if r == nil {
			continue
		}
		if _, err := r.Wait(); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// WaitAny waits for one of the active requests, and returns its index and result.
// If none is active, it returns -1. Nil requests are skipped. Each call
// looks through the list, so use WaitAll to finish a long one.
func WaitAny(requests ...*Request) (index int, status Status, err error) {
	index, s, err := p2p.WaitAny(*mem.As[[]*p2p.Request](&requests)...) // the two types have one layout
	return index, Status(s), err
}
