package msg_test

import (
	"slices"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/wait"
)

func TestShortSendsFillTheCreditWhileTheReceiverIsElsewhere(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		flag, lock := pgas.New[int](pe), pgas.NewLock(pe)
		sum := func() { collective.ReduceValue(world, collective.Sum, 1) }
		for _, c := range []struct {
			size, count    int
			block, release func()
		}{
			{8, 32768, pe.Barrier, pe.Barrier}, // the receiver has not called msg yet
			{4096, 1024, sum, sum},
			{0, 3000, func() { wait.Until(flag, wait.EQ, 1) }, func() { atomics.Store(flag.On(1), 1) }},
			{100, 3000, func() {
				for atomics.Load(flag) != 2 { // computes
				}
			}, func() { atomics.Store(flag.On(1), 2) }},
			{1000, 300, func() { lock.Lock(); lock.Unlock() }, lock.Unlock}, //nolint:staticcheck // only waits
		} {
			buf := make([]byte, c.size)
			if pe.Rank() == 0 && c.size == 8 {
				lock.Lock() // until the last case
			}
			pe.Barrier()
			if pe.Rank() == 0 {
				for tag := range c.count {
					msg.Send(world, buf, other, tag)
				}
				c.release()
				continue
			}
			c.block()
			for tag := range c.count {
				status, err := msg.Recv(world, buf, other, msg.AnyTag)
				if err != nil || status != (msg.Status{Source: other, Tag: tag, Count: c.size}) {
					t.Fatalf("message %d of %d bytes: %+v, %v", tag, c.size, status, err)
				}
			}
		}
	})
}

func TestShortSendsPastTheCreditWaitAndArriveWhole(t *testing.T) {
	pair(t, func(t *testing.T, _ *pgas.PE, world *pgas.Team, other int) {
		const filling, longest = 1024, 200
		text := make([]byte, 4096)
		for i := range text {
			text[i] = byte(i + 1)
		}
		for range filling {
			msg.Send(world, text, other, longest)
		}
		var sends []*msg.Request
		for n := range longest {
			sends = append(sends, msg.Isend(world, text[n:][:n], other, n))
		}
		testkit.Equal(t, "one is complete", slices.ContainsFunc(sends, (*msg.Request).Test), false)
		world.Barrier()
		for n := range longest + filling {
			buf := make([]byte, len(text))
			status, err := msg.Recv(world, buf, other, min(n, longest))
			testkit.Must(t, err)
			if n < longest {
				testkit.Equal(t, "data", buf[:status.Count], text[n:][:n])
			}
		}
		testkit.Must(t, msg.WaitAll(sends...))
	})
}

func TestAllSendToAllBeforeABarrier(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("a short send blocked")()
		const count = 2500
		for round := range 3 {
			for i := range count * pe.Size() {
				if round == 0 || pe.Rank() != round%pe.Size() { // one PE goes straight to the barrier
					msg.Send(pe.World(), []int{i / pe.Size()}, i%pe.Size(), 0)
				}
			}
			pe.Barrier()
			got := []int{0}
			for from := range pe.Size() {
				for i := 0; i < count && (round == 0 || from != round%pe.Size()); i++ {
					if _, err := msg.Recv(pe.World(), got, from, 0); err != nil || got[0] != i {
						t.Fatalf("message %d from PE %d: %d, %v", i, from, got[0], err)
					}
				}
			}
		}
	}, 1, 4)
}
