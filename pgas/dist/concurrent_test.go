package dist_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

// meanwhile runs f on another goroutine while the caller is held up, and returns its panic.
func meanwhile(f func()) (panicked any) {
	var other sync.WaitGroup
	other.Go(func() {
		defer func() { panicked = recover() }()
		f()
	})
	other.Wait()
	return panicked
}

// slowItem calls a function in the middle of being sent.
type slowItem struct{ during func() }

func (s slowItem) MarshalBinary() ([]byte, error) {
	s.during()
	return nil, nil
}

func (*slowItem) UnmarshalBinary([]byte) error { return nil }

func TestConcurrentUsePanics(t *testing.T) {
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) {
		var counts *dist.Map[int, int]
		counts = dist.NewMap[int](pe.World(), func(old, value int) int {
			if value == 2 {
				meanwhile(func() { counts.Put(0, 1) })
			}
			return old + value
		})
		counts.Put(0, 1)
		testkit.Panics(t, func() { counts.Put(0, 2) }, "dist: Put: concurrent use of a Map[int, int]", "mutex")
		dist.Drain(pe.World())

		handled, quick := 0, slowItem{func() {}}
		box := dist.NewMailbox(pe.World(), func(int, slowItem) { handled++ })
		var refusal any
		box.Send(0, slowItem{func() { refusal = meanwhile(func() { box.Send(0, quick) }) }})
		message, _ := refusal.(string)
		testkit.Contains(t, message, "dist: Send: concurrent use of a Mailbox[dist_test.slowItem]")

		// A panic of the item's own is no sign of a second goroutine.
		testkit.Panics(t, func() { box.Send(0, slowItem{func() { panic("unsendable") }}) }, "unsendable")
		box.Send(0, quick)
		dist.Drain(pe.World())
		testkit.Equal(t, "items handled", handled, 2)
	})
}

// PE 1 keeps PE 0 waiting in Drain until a second goroutine there has tried to send.
func TestSendDuringAnotherGoroutinesDrainPanics(t *testing.T) {
	if mem.RaceEnabled {
		t.Skip("the race detector reports it first")
	}
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		tried := pgas.New[int](pe)
		box := dist.NewMailbox(pe.World(), func(int, int) {})
		var other sync.WaitGroup
		var refusal any
		if pe.Rank() == 0 {
			other.Go(func() {
				defer tried.On(1).Put(1)
				for !dist.Waits(pe.World()) {
					runtime.Gosched()
				}
				refusal = meanwhile(func() { box.Send(1, 0) })
			})
		} else {
			wait.Until(tried, wait.EQ, 1)
		}
		dist.Drain(pe.World())
		other.Wait()
		if message, _ := refusal.(string); pe.Rank() == 0 {
			testkit.Contains(t, message, "dist: Send: concurrent use of a Mailbox[int]")
		}
	})
}
