package msg_test

import (
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
)

func onTwoNodes(t *testing.T, body func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int)) {
	t.Helper()
	testkit.OnNodes(t, 2, 2, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("deadlock")()
		body(t, pe, pe.World(), 1-pe.Rank())
	})
}

func TestShortMessageIsOnePacket(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		exchange := func() {
			msg.Send(world, []int{1}, other, 0)
			_, err := msg.Recv(world, []int{0}, other, 0)
			testkit.Must(t, err)
		}
		exchange() // connects
		pe.Barrier()
		const count = 50
		job.Current.RMA.Drain() // the barrier's packet may not have left yet
		before := job.Current.RMA.Traffic().Packets
		for range count {
			exchange()
		}
		if sent := job.Current.RMA.Traffic().Packets - before; sent > count {
			t.Fatalf("%d messages took %d packets", count, sent)
		}
		exchange() // or the other PE could be counting the replies that Finalize asks for
	})
}

func TestMessageHasComeAfterABarrier(t *testing.T) {
	testkit.OnNodes(t, 4, 4, func(t *testing.T, pe *pgas.PE) {
		previous, next := testkit.Neighbours(pe) // a barrier's own packets go the other way
		for tag := range 100 {
			msg.Send[int](pe.World(), nil, previous, tag)
			pe.Barrier()
			_, found := msg.TryProbe(pe.World(), next, tag)
			testkit.Equal(t, "found", found, true)
			_, err := msg.Recv[int](pe.World(), nil, next, tag)
			testkit.Must(t, err)
		}
	})
}

func TestCreditComesBackAfterItRanOut(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		const filling = 1024
		buf := make([]byte, 4096)
		for range 2 {
			if pe.Rank() == 0 {
				for range filling {
					msg.Send(world, buf, other, 0)
				}
				extra := msg.Isend(world, buf, other, 0)
				testkit.Equal(t, "a send past the credit is complete", extra.Test(), false)
				pe.Barrier()
				testkit.Must(t, msg.WaitAll(extra))
				continue
			}
			pe.Barrier()
			for range filling + 1 {
				_, err := msg.Recv(world, buf, other, 0)
				testkit.Must(t, err)
			}
		}
	})
}

// The shadow of a peer's arena keeps what was written there for an earlier purpose.
func TestOldBytesInAShadowAreNotTakenForMessages(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		const size, header = 1 << 20, 256
		j := job.Current
		block, err := j.Arena.Alloc(size) // the channel will take its place
		testkit.Must(t, err)
		j.Arena.Free(block)
		for owner := range 2 {
			if offset := collective.BroadcastValue(world, block.Offset, owner); owner == other {
				words := mem.Slice[int](j.Bytes(offset, size))
				for i := range words {
					words[i] = 8*i - header + 1 // the sequence number of a cell in that place
				}
			}
		}
		pe.Barrier()
		for tag, length := range append(slices.Repeat([]int{0, 3, 500, 511}, 20), 100000) {
			out, in := slices.Repeat([]int{tag}, length), make([]int, length)
			send := msg.Isend(world, out, other, tag)
			status, err := msg.Recv(world, in, other, msg.AnyTag)
			testkit.Equal(t, "message", []any{status.Tag, in, err}, []any{tag, out, nil})
			testkit.Must(t, msg.WaitAll(send))
			if status, found := msg.TryProbe(world, other, msg.AnyTag); found && status.Tag != tag+1 {
				t.Fatalf("a ghost after message %d: %+v", tag, status)
			}
		}
	})
}
