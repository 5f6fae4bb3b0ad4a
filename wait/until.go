package wait

import (
	"context"
	"fmt"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/symheap"
)

// Until blocks until `v cmp x` holds, and returns the value that met it.
func Until[T Ordered](v symheap.Var[T], cmp Cmp, x T) T {
	value, _ := until(context.Background(), "wait: Until", handle.Var[T](v), cmp, x) // never cancelled
	return value
}

// UntilContext is Until, except that it gives up when ctx is done. It then
// returns the last value it saw and the context's error.
func UntilContext[T Ordered](ctx context.Context, v symheap.Var[T], cmp Cmp, x T) (T, error) {
	return until(ctx, "wait: UntilContext", handle.Var[T](v), cmp, x)
}

func until[T Ordered](ctx context.Context, call string, v handle.Var[T], cmp Cmp, x T) (value T, err error) {
	v.Own(call)
	cmp.check(call)
	if profile.Observed() || !park.Spin(func() bool {
		value = v.Load(call)
		return holds(value, cmp, x)
	}) {
		value, err = untilSlowly(ctx, call, v, cmp, x)
	}
	handle.Acquire()
	return value, err
}

// untilSlowly is a function of its own so that the spin's variables stay in registers.
func untilSlowly[T Ordered](ctx context.Context, call string, v handle.Var[T], cmp Cmp, x T) (value T, err error) {
	err = await(ctx, "wait.Until", v.Eventcount(), func() bool {
		value = v.Load(call)
		return holds(value, cmp, x)
	}, func() string { return fmt.Sprintf("wait.Until(%v %v), value is %v", cmp, x, value) })
	return value, err
}

// UntilFunc blocks until ok accepts the value, and returns that value. The
// function sees a copy, which may mix several writes if T is wider than a word.
func UntilFunc[T any](v symheap.Var[T], ok func(T) bool) (value T) {
	const call = "wait: UntilFunc"
	h := handle.Var[T](v)
	h.Own(call)
	block("wait.UntilFunc", h.Eventcount(), func() bool {
		value = h.Load(call)
		return ok(value)
	}, func() string { return fmt.Sprintf("wait.UntilFunc, value is %v", value) })
	return value
}

// Test reports whether `v cmp x` holds now.
func Test[T Ordered](v symheap.Var[T], cmp Cmp, x T) bool {
	const call = "wait: Test"
	h := handle.Var[T](v)
	h.Own(call)
	cmp.check(call)
	ok := holds(h.Load(call), cmp, x)
	handle.Acquire()
	return ok
}

// Poll blocks until ok returns true. It is for conditions on other PEs' memory. It
// spins and yields as other waits do. Nothing wakes it, so it then sleeps for a
// sixteenth of the time that it has waited, and at most about 50 ms.
func Poll(ok func() bool) {
	defer profile.Begin("wait.Poll").Finish()
	if !ok() {
		_ = park.Poll(context.Background(), ok, func() string { return "wait.Poll" }) // never cancelled
		diag.NoteProgress()
	}
	handle.Acquire()
}

// block waits for a condition that may be too dear to spin on blindly.
func block(kind string, event park.Eventcount, ready func() bool, describe func() string) {
	if profile.Observed() || !ready() {
		_ = await(context.Background(), kind, event, ready, describe) // never cancelled
	}
	handle.Acquire()
}

// await is the slow path of a wait, and all of one that is observed.
func await(ctx context.Context, kind string, event park.Eventcount, ready func() bool, describe func() string) (err error) {
	if call := profile.Begin(kind); call != nil {
		defer call.Finish() // ready may panic
		call.Peer, err = park.UntilWritten(ctx, event, ready, describe)
	} else {
		err = park.Until(ctx, diag.ForAnything, event, ready, describe)
	}
	if err == nil {
		diag.NoteProgress()
	}
	return err
}
