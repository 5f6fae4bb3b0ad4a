package rma_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/rma/sim"
)

// node is an endpoint with plain memory of its own.
type node struct {
	*rma.Endpoint
	memory []byte
}

const (
	memorySize = 4 << 20
	dataAt     = 64 // the eventcount lies before
)

func newNodes(t *testing.T, n int) []node {
	nodes, numbers, ports := make([]node, n), make([]int32, n), make([]sim.Port, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	for i := range nodes {
		nodes[i] = node{rma.New(i, numbers, sim.New(i, ports, 1), func(err error) { t.Error(err) }), make([]byte, memorySize)}
		nodes[i].Expose(0, nodes[i].memory)
		nodes[i].Start()
	}
	return nodes
}

func (n node) target(pe, offset, size int) rma.Target {
	return rma.Target{PE: pe, Memory: n.memory[offset:][:size], Event: mem.At[park.EventcountStorage](n.memory).Eventcount()}
}

func TestTransfersMatchAModel(t *testing.T) {
	n, model, random := newNodes(t, 2)[0], make([]byte, memorySize), rand.New(rand.NewPCG(1, 2))
	span := func() (offset, size int) {
		size = random.IntN(1 << random.IntN(22))
		return dataAt + random.IntN(memorySize-dataAt-size), size
	}
	for round := range 300 {
		for range 3 {
			offset, size := span()
			src := bytes.Repeat([]byte{byte(random.Uint32())}, size)
			copy(model[offset:], src)
			[]func(rma.Target, []byte){n.Put, n.PutNBI}[round%2](n.target(1, offset, size), src)
			n.Fence()
		}
		n.Quiet()
		offset, size := span()
		got := make([]byte, size)
		[]func([]byte, rma.Target){n.Get, n.GetNBI}[round%2](got, n.target(1, offset, size))
		n.Quiet()
		if !bytes.Equal(got, model[offset:][:size]) {
			t.Fatalf("round %d: %d bytes at %d differ", round, size, offset)
		}
	}
}

func TestQuietCoversItsCallersWritesAmongOthers(t *testing.T) {
	nodes := newNodes(t, 2)
	var group sync.WaitGroup
	for g := range 8 {
		group.Go(func() {
			offset := dataAt + 8*g
			for round := range uint64(200) {
				nodes[0].Update(nodes[0].target(1, offset, 8), rma.Atomic{Op: rma.Add, Value: 1})
				nodes[0].Quiet()
				if got := atomic.LoadUint64(mem.At[uint64](nodes[1].memory[offset:])); got != round+1 {
					t.Errorf("after %d additions and Quiet, the word is %d", round+1, got)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestAtomicsTreatEachNumberAsItsType(t *testing.T) {
	n := newNodes(t, 2)[0]
	const minusOne32, minusOne64 = math.MaxUint32, math.MaxUint64
	f32, f64 := func(x float32) uint64 { return uint64(math.Float32bits(x)) }, math.Float64bits
	for _, c := range []struct {
		op               rma.Op
		number           rma.Number
		size             int
		old, value, want uint64
	}{
		{rma.Min, rma.Int32, 4, 1, minusOne32, minusOne32},
		{rma.Min, rma.Uint32, 4, 1, minusOne32, 1},
		{rma.Max, rma.Int64, 8, 1, minusOne64, 1},
		{rma.Max, rma.Uint64, 8, 1, minusOne64, minusOne64},
		{rma.Add, rma.Int32, 4, minusOne32, 2, 1},
		{rma.Add, rma.Float32, 4, f32(1.5), f32(2), f32(3.5)},
		{rma.Min, rma.Float64, 8, f64(-1), f64(-2), f64(-2)},
		{rma.CompareSwap, rma.Uint32, 4, 0, 5, 5},
		{rma.CompareSwap, rma.Uint64, 8, 1 << 40, 5, 1 << 40},
	} {
		target := n.target(1, dataAt, c.size)
		n.Fetch(target, rma.Atomic{Op: rma.Swap, Number: c.number, Value: c.old})
		old := n.Fetch(target, rma.Atomic{Op: c.op, Number: c.number, Value: c.value})
		if got := n.Fetch(target, rma.Atomic{Op: rma.Load, Number: c.number}); old != c.old || got != c.want {
			t.Errorf("%+v: fetched %#x and left %#x", c, old, got)
		}
	}
}

func TestFetchNBIIsFencedAndCompleteByQuiet(t *testing.T) {
	n := newNodes(t, 2)[0]
	word, old := n.target(1, dataAt, 4), make([]uint32, 301)
	old[300] = 7
	for i := range old[:300] {
		n.FetchNBI(mem.Bytes(old[i:i+1]), word, rma.Atomic{Op: rma.Add, Number: rma.Uint32, Value: 1})
		n.Fence()
		n.Update(word, rma.Atomic{Op: rma.Add, Number: rma.Uint32, Value: 2})
		n.Fence()
	}
	n.Quiet()
	for i, got := range old[:300] {
		if got != uint32(3*i) {
			t.Fatalf("fetch %d gave %d", i, got)
		}
	}
	if old[300] != 7 {
		t.Error("a fetch wrote past its word")
	}
}

// Only InOrder writes keep their order without a Fence, and only the others cost Quiet a packet.
func TestOrders(t *testing.T) {
	for order, want := range map[rma.Order]struct{ kept, quieted bool }{
		rma.Relaxed: {false, true}, rma.InOrder: {true, false}, rma.InOrderQuieted: {true, true},
	} {
		nodes := newNodes(t, 2)
		n, kept := nodes[0], true
		word := n.target(1, dataAt, 8)
		word.Order = order
		for range 20 {
			for i := range uint64(50) {
				n.Put(word, mem.Bytes(mem.One(&i)))
			}
			n.Quiet()
			kept = kept && n.Fetch(word, rma.Atomic{Op: rma.Load}) == 49
		}
		nodes[1].Drain()
		replies := nodes[1].Traffic().Packets
		if kept != want.kept || replies > 20 != want.quieted {
			t.Errorf("order %d: kept is %v, with %d replies", order, kept, replies)
		}
	}
}

//go:noinline
func throughTheStack(n node, buffer [300 << 10]byte) bool {
	target := n.target(1, dataAt, len(buffer))
	for i := range buffer {
		buffer[i] = byte(i % 251)
	}
	n.Put(target, buffer[:])
	n.Quiet()
	clear(buffer[:])
	n.Get(buffer[:], target)
	for i := range buffer {
		if buffer[i] != byte(i%251) {
			return false
		}
	}
	return true
}

func TestALongBufferMayLieOnTheStack(t *testing.T) {
	if !throughTheStack(newNodes(t, 2)[0], [300 << 10]byte{}) {
		t.Error("the data changed")
	}
}

func TestShortOperationsDoNotAllocate(t *testing.T) {
	n := newNodes(t, 1)[0]
	if allocations := testing.AllocsPerRun(10, func() {
		var value [8]byte
		n.Put(n.target(0, dataAt, 8), value[:])
		n.PutSignal(n.target(0, dataAt, 8), value[:], n.target(0, dataAt+8, 8), rma.Atomic{Op: rma.Add})
		n.Get(value[:], n.target(0, dataAt, 8))
	}); allocations > 0 {
		t.Errorf("%v allocations: a buffer escapes to the heap", allocations)
	}
}
