package park

import (
	"context"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
)

var spareTimers = sync.Pool{New: func() any { return time.NewTimer(forever) }}

// Receive is Until for a wait that another goroutine of this PE ends, through a channel.
func Receive(ctx context.Context, ch <-chan struct{}, describe func() string) error {
	select {
	case <-ch:
		return nil
	default:
	}
	long := spareTimers.Get().(*time.Timer)
	defer spareTimers.Put(long)
	defer long.Stop()
	long.Reset(process.recordAfter)
	select {
	case <-ch:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-long.C:
	}

	defer diag.RecordWait(host.Now()-process.recordAfter, describe).Remove()
	endLongWait := diag.BeginLongWait(diag.ForAnything)
	select {
	case <-ch:
		endLongWait(true)
		return nil
	case <-ctx.Done():
		endLongWait(false)
		return ctx.Err()
	}
}
