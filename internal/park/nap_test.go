//go:build linux && !pgasportable

package park_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// napping runs body on PEs whose waits do nothing but nap. They have one P, and no
// preemption signals, which would end every nap after 10 ms.
func napping(t *testing.T, pes int, length time.Duration, body func(*testing.T, *pgas.PE)) {
	t.Setenv("GODEBUG", "asyncpreemptoff=1")
	t.Setenv("GOMAXPROCS", "1")
	testkit.OnNodes(t, pes, 1, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("a nap did not end")()
		park.OnlyNap(length)
		body(t, pe)
	})
}

func TestNoNapMissesItsWakeUp(t *testing.T) { napping(t, 3, time.Minute, wakeEachOther) }

func TestOtherGoroutinesRunBetweenNaps(t *testing.T) {
	napping(t, 1, time.Millisecond, func(t *testing.T, _ *pgas.PE) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		var event park.EventcountStorage
		err := park.Until(ctx, diag.ForAnything, event.Eventcount(), func() bool { return false }, nil)
		testkit.Fails(t, err, context.DeadlineExceeded)
	})
}

func TestNoNapHoldsUpAGoroutineOfTheProgram(t *testing.T) {
	napping(t, 1, time.Minute, func(t *testing.T, _ *pgas.PE) {
		var event park.EventcountStorage
		var written atomic.Bool
		go func() {
			time.Sleep(5 * time.Millisecond) // it needs the P again once the wait has begun
			written.Store(true)
			event.Eventcount().Notify()
		}()
		testkit.Must(t, park.Until(t.Context(), diag.ForAnything, event.Eventcount(), written.Load, nil))
	})
}

func TestTheLibrarysGoroutinesDoNotStopTheNaps(t *testing.T) {
	napping(t, 1, time.Millisecond, func(t *testing.T, pe *pgas.PE) {
		request := msg.Irecv[int](pe.World(), nil, 0, 0) // starts the progress goroutine
		msg.Send[int](pe.World(), nil, 0, 0)
		_, err := request.Wait()
		testkit.Must(t, err)
		defer diag.BeginLongWait(diag.InCollective)(false) // starts the watcher
		for diag.ProgramHasGoroutines() {                  // until both have run
			runtime.Gosched()
		}
	})
}

func TestOnlyASilentWriteStopsTheNaps(t *testing.T) {
	napping(t, 1, time.Millisecond, func(t *testing.T, _ *pgas.PE) {
		for _, silent := range []bool{false, true} {
			var storage park.EventcountStorage
			var written atomic.Bool
			event := storage.Eventcount()
			// The write comes just after the nap's last look.
			testkit.Must(t, park.Until(t.Context(), diag.ForAnything, event, func() bool {
				seen := written.Swap(true)
				if !seen && !silent {
					event.Notify()
				}
				return seen
			}, nil))
			testkit.Equal(t, "expecting silent writes", park.ExpectsSilentWrites(), silent)
		}
	})
}
