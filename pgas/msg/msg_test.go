package msg_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

func pair(t *testing.T, body func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int)) {
	t.Helper()
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("deadlock")()
		body(t, pe, pe.World(), 1-pe.Rank())
	})
}

func TestManySendsBeforeAnyReceive(t *testing.T) {
	pair(t, func(t *testing.T, _ *pgas.PE, world *pgas.Team, other int) {
		count := testkit.Rounds(10000)
		for _, length := range []int{1, 500, 1000} {
			var sends []*msg.Request
			values := make([]int, count+length)
			for i := range values {
				values[i] = i
			}
			for i := range count {
				sends = append(sends, msg.Isend(world, values[i:][:length], other, i))
			}
			buf := make([]int, length)
			for i := range count {
				tag := (i + count - 1) % count // the last comes first
				_, err := msg.Recv(world, buf, other, tag)
				testkit.Must(t, err)
				testkit.Equal(t, "last element", buf[length-1], tag+length-1)
			}
			testkit.Must(t, msg.WaitAll(sends...))
		}
		for i := range count { // short blocking sends fit in the credit
			msg.Send(world, []int{i}, other, 0)
		}
		for range count {
			_, err := msg.Recv(world, make([]int, 1), other, 0)
			testkit.Must(t, err)
		}
	})
}

func TestFastSenderIsHeldBack(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		const count, size = 5000, 4096
		buf := make([]byte, size)
		if pe.Rank() == 1 {
			msg.Probe(world, other, 1) // by now all before it have come
			pe.Barrier()
			pe.Barrier()
			for range count + 1 {
				_, err := msg.Recv(world, buf, other, msg.AnyTag)
				testkit.Must(t, err)
			}
			return
		}
		var sends []*msg.Request
		for i := range count + 1 {
			sends = append(sends, msg.Isend(world, buf, other, i/count))
		}
		pe.Barrier()
		if taken := slices.IndexFunc(sends, func(r *msg.Request) bool { return !r.Test() }); taken < 1 || taken*size > 4<<20 {
			t.Fatalf("the receiver holds %d unmatched messages", taken)
		}
		pe.Barrier()
		testkit.Must(t, msg.WaitAll(sends...))
	})
}

func TestTransfersGoOnWithoutThePE(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		done, buf := pgas.New[int](pe), slices.Repeat([]int{pe.Rank() + 1}, 1<<18)
		for round, absent := range []int{0, 1} { // first the sender, then the receiver
			var request *msg.Request
			if pe.Rank() == 0 {
				request = msg.Isend(world, buf, other, 0)
			} else {
				request = msg.Irecv(world, buf, other, 0)
			}
			for pe.Rank() == absent && atomics.Load(done) <= round { // computes
			}
			_, err := request.Wait()
			testkit.Must(t, err)
			atomics.Store(done.On(other), round+1)
			pe.Barrier()
		}
		testkit.Equal(t, "last element", buf[len(buf)-1], 1)
	})
}

func TestIdleEndpointUsesNoCPU(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		request := msg.Irecv[int](world, nil, other, 0)
		testkit.Idles(t, func() {
			pe.Barrier() // or a late PE 1 weighs the fixed cost of a wait against what is left of the sleep
			if pe.Rank() == 0 {
				time.Sleep(1500 * time.Millisecond)
				msg.Send[int](world, nil, other, 0)
			} else {
				defer msg.Send[int](world, nil, other, 0)
			}
			testkit.Must(t, msg.WaitAll(request))
		})
	})
}

func TestBadMessagesHarmNoOthers(t *testing.T) {
	pair(t, func(t *testing.T, _ *pgas.PE, world *pgas.Team, other int) {
		for _, n := range []int{3, 3000} {
			sends := []*msg.Request{
				msg.Isend(world, make([]int64, n), other, 7), msg.Isend(world, make([]float64, n-1), other, 7), msg.Isend(world, []int64{5}, other, 7),
			}
			buf := slices.Repeat([]int64{9}, n-1)
			status, err := msg.Recv(world, buf, other, 7)
			testkit.Equal(t, "too long", errors.Is(err, msg.ErrTooLong) && status.Count == n && buf[0] == 9, true)
			testkit.Contains(t, err.Error(), "PE 0", "PE 1", "sent 3", "buffer for 2", "tag 7")
			_, err = msg.Recv(world, buf, other, 7)
			testkit.Equal(t, "another type", errors.Is(err, msg.ErrType) && buf[0] == 9, true)
			testkit.Contains(t, err.Error(), "float64", "int64")
			status, err = msg.Recv(world, buf, other, 7)
			testkit.Equal(t, "the next", []any{status, err, buf[:2]}, []any{msg.Status{Source: other, Tag: 7, Count: 1}, nil, []int64{5, 9}})
			testkit.Must(t, msg.WaitAll(sends...))
		}
	})
}

func TestRequests(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		buf := make([]int, 2)
		never, soon := msg.Irecv(world, buf, msg.AnySource, 1), msg.Irecv(world, buf, other, 2)
		testkit.Panics(t, soon.Start, "still active")
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		_, err := never.WaitContext(ctx)
		_, found := msg.TryProbe(world, msg.AnySource, msg.AnyTag)
		testkit.Equal(t, "nothing yet", errors.Is(err, context.DeadlineExceeded) && !soon.Test() && !found, true)
		pe.Barrier()

		msg.Send(world, []int{8}, other, 2)
		index, status, err := msg.WaitAny(nil, never, soon)
		testkit.Equal(t, "WaitAny", []any{index, status.Tag, err, soon.Test(), soon.Cancel()}, []any{2, 2, nil, true, false})
		testkit.Equal(t, "Cancel", never.Cancel() && errors.Is(msg.WaitAll(never, nil), msg.ErrCanceled), true)
		index, _, _ = msg.WaitAny(never, soon)
		testkit.Equal(t, "WaitAny with none active", index, -1)
		pe.Barrier()

		msg.Send(world, []int{3, 4}, other, 1) // the canceled receive must not take it
		testkit.Equal(t, "Probe", msg.Probe(world, msg.AnySource, msg.AnyTag), msg.Status{Source: other, Tag: 1, Count: 2})
		never.Start()
		testkit.Must(t, msg.WaitAll(never))
		testkit.Equal(t, "buffer", buf, []int{3, 4})

		testkit.Panics(t, func() { msg.Send(world, buf, 2, 0) }, "msg: Send", "rank 2")
		testkit.Panics(t, func() { msg.Irecv(world, buf, -1, 0) }, "rank -1")
		testkit.Panics(t, func() { msg.Isend(world, buf, 0, msg.AnyTag) }, "tag")
		testkit.Panics(t, func() { msg.Send(world, []string{""}, 0, 0) }, "pointer")
	})
}

func TestPersistentRequestsAllocateNothing(t *testing.T) {
	pair(t, func(t *testing.T, _ *pgas.PE, world *pgas.Team, other int) {
		for _, n := range []int{1, 10000} {
			out, in := make([]int, n), make([]int, n)
			requests := []*msg.Request{msg.SendInit(world, out, other, 0), msg.RecvInit(world, in, other, 0)}
			testkit.NoAllocs(t, "a round", func() {
				out[n-1]++
				msg.StartAll(requests...)
				if err := msg.WaitAll(requests...); err != nil || in[n-1] != out[n-1] {
					t.Fatalf("round %d got %d, %v", out[n-1], in[n-1], err)
				}
			})
		}
	})
}

func TestGoroutinesShareOneStream(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		const goroutines, each = 8, 200
		sum := pgas.New[int](pe)
		var all sync.WaitGroup
		for g := range goroutines {
			all.Go(func() {
				for i := range each {
					msg.Send(world, []int{g*each + i}, other, 0)
					got := []int{0}
					if _, err := msg.Recv(world, got, msg.AnySource, msg.AnyTag); err != nil {
						t.Error(err)
					}
					atomics.Add(sum, got[0])
				}
			})
		}
		all.Wait()
		testkit.Equal(t, "each arrived once", wait.Test(sum, wait.EQ, goroutines*each*(goroutines*each-1)/2), true)
	})
}

// A payload may hold the very bits that will later announce a cell in its place.
func TestOldPayloadIsNotTakenForAMessage(t *testing.T) {
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) {
		const ring, line, header, first = 64 << 10, 64, 40, 256 // the type's cell comes first
		world, words := pe.World(), make([]int, 100)
		for i := range words {
			words[i] = ring + first + header + 8*i + 1
		}
		for i := range 2 * ring / line {
			msg.Send(world, words, 0, i)
			status, err := msg.Recv(world, words, 0, msg.AnyTag)
			if _, ghost := msg.TryProbe(world, 0, msg.AnyTag); ghost || status.Tag != i || err != nil {
				t.Fatalf("message %d: %+v, %v, and a ghost: %t", i, status, err, ghost)
			}
			words = words[:1]
		}
	})
}

func BenchmarkOutstandingRequests(b *testing.B) {
	for _, outstanding := range []int{1000, 100000} {
		b.Run(fmt.Sprint(outstanding), func(b *testing.B) {
			pgastest.Run(b, 2, func(b *testing.B, pe *pgas.PE) {
				requests, buf := make([]*msg.Request, outstanding), make([]int, outstanding)
				for i := range requests {
					requests[i] = []func(*pgas.Team, []int, int, int) *msg.Request{msg.RecvInit[int], msg.SendInit[int]}[pe.Rank()](pe.World(), buf[i:i+1], 1-pe.Rank(), i)
				}
				b.ResetTimer()
				for done := 0; done < b.N; done += outstanding {
					batch := requests[:min(outstanding, b.N-done)]
					msg.StartAll(batch...)
					testkit.Must(b, msg.WaitAll(batch...))
				}
			})
		})
	}
}
