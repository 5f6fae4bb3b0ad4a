package pgas_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

func TestInitNests(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		_, next := testkit.Neighbours(pe)
		v := pgas.New[int](pe)
		inner, err := pgas.Init()
		testkit.Must(t, err)
		v.On(next).Put(1)
		testkit.Must(t, inner.Finalize()) // a barrier, and no more
		testkit.Equal(t, "the same PE, and the value", inner == pe && v.Get() == 1, true)
	})
}

func TestMainRefusesToSpawnTests(t *testing.T) {
	testkit.Panics(t, func() { pgas.Main(nil) }, "pgastest")
}

func TestObserverHearsBlockingCalls(t *testing.T) {
	var events []pgas.Event
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		world, other := pe.World(), 1-pe.Rank()
		v, lock := pgas.New[int](pe), pgas.NewLock(pe)
		// A put to another node would make the barrier wait in Quiet, before it arrives.
		// So each PE sets its own copy. PE 0 can then block only for PE 1, which is thus last.
		v.Put(1)
		if pe.Rank() == 1 {
			wait.Poll(func() bool { return v.On(0).Get() == 1 && job.Current.Area.Waits[0].Blocked() > 0 })
		}
		events = nil
		start := time.Now().Add(-time.Second)
		pe.Barrier()
		testkit.Equal(t, "the last to arrive", events[0].Peer, 1)
		collective.ReduceValue(world, collective.Sum, int32(1))
		wait.Until(v, wait.EQ, 1)
		lock.Lock()
		msg.Send(world, []int{1, 2}, other, 0)
		lock.Unlock()
		_, err := msg.Recv(world, make([]int, 3), msg.AnySource, 0)
		testkit.Must(t, err)

		var got []string
		for _, e := range events {
			got = append(got, fmt.Sprint(e.Kind, " ", e.Bytes, " ", e.Team == world))
			testkit.Equal(t, "times in order", !e.Start.Before(start) && !e.End.Before(e.Start), true)
			start = e.End
		}
		testkit.Equal(t, "events", got, []string{"Barrier 0 true", "collective.Reduce 4 true", "wait.Until 0 false", "Lock 0 false", "msg.Send 16 true", "msg.Recv 16 true"})
		testkit.Equal(t, "the sender", events[5].Peer, other)
	}, pgas.Observe(func(e pgas.Event) { events = append(events, e) }))
}
