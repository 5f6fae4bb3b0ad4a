//go:build libfabric && cgo

package ofi_test

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/testkit"
)

func fill(memory []byte, b byte) []byte {
	for n := copy(memory, []byte{b}); n < len(memory); n *= 2 {
		copy(memory[n:], memory[:n])
	}
	return memory
}

func filledWith(memory []byte, b byte) bool { return bytes.Count(memory, []byte{b}) == len(memory) }

// Each PE writes over its own earlier writes, short and long, from exposed and private
// memory. Any that overtakes another leaves the wrong bytes.
func TestTransfersKeepTheirOrder(t *testing.T) {
	asPE(t, func(p *pe) {
		const span = 1 << 20
		p.join()
		next, random := (p.Rank+1)%p.Size, rand.New(rand.NewPCG(1, uint64(p.Rank)))
		remote, model, private := p.heap[heapSize-span:], make([]byte, span), make([]byte, 4*span)
		choose := func(buffer int) (offset int, local []byte) {
			size := random.IntN(span >> []int{0, 0, 4, 12}[random.IntN(4)])
			return random.IntN(span - size), [][]byte{p.heap, p.heap, private}[random.IntN(3)][buffer*span:][:size]
		}
		for round := range testkit.Rounds(150) {
			for buffer := range 3 {
				offset, src := choose(buffer)
				copy(model[offset:], fill(src, byte(random.Uint32())))
				dst := p.target(next, remote[offset:][:len(src)])
				switch random.IntN(5) {
				case 0:
					p.Put(dst, src)
					clear(src)
				case 1:
					p.PutNBI(dst, src)
				case 2:
					p.PutSignal(dst, src, p.target(next, mem.Bytes(mem.One(p.word(0)))), rma.Atomic{Op: rma.Add, Value: 1})
				case 3:
					p.Put(rma.Ordered(next, dst.Memory), src)
					clear(src)
				case 4:
					p.PutNBI(rma.Ordered(next, dst.Memory), src)
					p.Complete(next)
					clear(src)
				}
				p.Fence()
			}
			offset, got := choose(3)
			src := p.target(next, remote[offset:][:len(got)])
			switch round % 3 {
			case 0:
				p.Get(got, src)
			case 1:
				p.GetNBI(got, src)
				p.Quiet()
			case 2:
				p.GetNBI(got, rma.Ordered(next, src.Memory))
				p.Complete(next)
			}
			if !bytes.Equal(got, model[offset:][:len(got)]) {
				t.Fatalf("round %d: %d bytes at %d differ", round, len(got), offset)
			}
		}
		p.leave()
	})
	for name, s := range map[string]setup{"encrypted": {Size: 3}, "plain": {Size: 3, Plain: true}, "registered": {Size: 3, Plain: true, ActAsRDMA: true}} {
		t.Run(name, func(t *testing.T) { runJob(t, s) })
	}
}

// A third PE tells the target that the write is complete, so nothing follows the write on its own link.
func TestQuietCompletesLongWritesWithoutPackets(t *testing.T) {
	asPE(t, func(p *pe) {
		const size, rounds = 9<<20 + 1, 8
		p.join()
		data := p.heap[:size]
		for round := uint64(1); round <= rounds; round++ {
			if p.Rank == 0 {
				p.PutNBI(p.target(2, data), fill(data, byte(round)))
				p.Quiet()
			} else {
				p.Await(func() bool { return atomic.LoadUint64(p.word(0)) == round }, nil)
			}
			if p.Rank < 2 {
				p.Apply(p.Rank+1, p.word(0), rma.Atomic{Op: rma.Swap, Value: round})
			} else if data[size-1] != byte(round) || !filledWith(data, byte(round)) {
				t.Fatalf("round %d: the write is not complete", round)
			}
			p.barrier()
		}
		if sent := p.Traffic().Bytes; p.network.HasRMA() && sent > size {
			t.Errorf("%d bytes went in packets", sent)
		}
		p.leave()
	})
	runJob(t, setup{Size: 3, Plain: true})
}

// The writer makes no further call, and the waiters have no timers.
func TestALongWriteWakesItsTarget(t *testing.T) {
	asPE(t, func(p *pe) {
		p.join()
		data := p.heap[:1<<20]
		last := mem.At[atomic.Uint64](data[len(data)-8:])
		p.pause()
		if p.Rank == 0 {
			time.Sleep(20 * time.Millisecond) // lets the target fall asleep
			p.PutNBI(p.target(1, data), fill(data, 1))
		} else {
			p.await(func() bool { return last.Load() != 0 })
		}
		p.pause()
		if p.Rank == 0 {
			time.Sleep(20 * time.Millisecond)
			p.Put(rma.Ordered(1, data), fill(data, 2))
		} else {
			p.Await(func() bool { return byte(last.Load()) == 2 }, nil)
		}
		p.pause()
		p.leave()
	})
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2, Plain: true})
	for range 3 {
		j.meanwhile(func() {})
	}
	j.succeeds()
}

func TestGoroutinesShareAnEndpoint(t *testing.T) {
	asPE(t, func(p *pe) {
		const goroutines, rounds, size = 4, 30, 256 << 10
		p.join()
		counter := p.target(1-p.Rank, mem.Bytes(mem.One(p.word(0))))
		var group sync.WaitGroup
		for g := range goroutines {
			group.Go(func() {
				own := p.heap[3*g*size:]
				remote, src, got := p.target(1-p.Rank, own[:size]), own[size:][:size], own[2*size:][:size]
				for round := range byte(rounds) {
					p.PutNBI(remote, fill(src, round))
					p.Update(counter, rma.Atomic{Op: rma.Add, Value: 1})
					p.Quiet()
					p.Get(got, remote)
					if !filledWith(got, round) {
						t.Errorf("goroutine %d did not read back its write %d", g, round)
					}
				}
			})
		}
		group.Wait()
		testkit.Equal(t, "the count", p.Fetch(counter, rma.Atomic{Op: rma.Load}), goroutines*rounds)
		p.leave()
	})
	eachMode(t, func(t *testing.T, plain bool) { runJob(t, setup{Size: 2, Plain: plain}) })
}

// The sender's socket has unread data when it exits, so the kernel discards what it has not sent.
func TestDrainOutlastsASlowReader(t *testing.T) {
	asPE(t, func(p *pe) {
		const packets = 6
		packet, got := fill(make([]byte, rma.MaxPacket), 7), 0
		poll := func() {
			p.network.Wait(time.Millisecond)
			p.network.Poll(func(_ int, b []byte) { got += bytes.Count(b, packet[:1]) })
		}
		send := func(b []byte) {
			for !p.network.Send(1-p.Rank, b) {
				poll()
			}
		}
		if p.Rank == 0 {
			for range packets {
				send(packet)
			}
		} else {
			for got < packets*len(packet) {
				poll()
				if got > 0 {
					send(make([]byte, 8))
					time.Sleep(5 * time.Millisecond)
				}
			}
		}
		start := time.Now()
		p.network.Drain(func(int, []byte) {})
		if time.Since(start) >= p.Timeout {
			t.Error("Drain waited for a PE that had left")
		}
	})
	runJob(t, setup{Size: 2, Timeout: 20 * time.Second})
}

func TestARoundTripAllocatesNothing(t *testing.T) {
	asPE(t, func(p *pe) {
		const rounds = 200
		word, answered := make([]byte, 8), false
		deliver := func(int, []byte) { answered = true }
		hop := func() {
			for !p.network.Send(1-p.Rank, word) {
				p.network.Poll(deliver)
			}
			for !answered {
				p.network.Wait(time.Millisecond)
				p.network.Poll(deliver)
			}
			answered = false
		}
		if p.Rank == 0 {
			testkit.Equal(t, "allocations", testing.AllocsPerRun(rounds, hop) == 0 || mem.RaceEnabled, true) // it runs once more
		}
		for p.Rank == 1 && p.got <= rounds {
			p.pollUntil(func() bool { return answered }, func([]byte) { answered = true })
			p.pollUntil(func() bool { return p.network.Send(0, word) }, nil)
			answered = false
		}
		p.network.Drain(deliver)
	})
	eachMode(t, func(t *testing.T, plain bool) { runJob(t, setup{Size: 2, Plain: plain}) })
}

func TestAnIdlePEHasNoPeersAndUsesNoCore(t *testing.T) {
	asPE(t, func(p *pe) {
		testkit.Equal(t, "peers before any talk", p.network.Peers(), 0)
		p.join()
		p.SettleAll()
		p.pause()
		testkit.Idles(t, func() { time.Sleep(time.Second) })
		p.pause()
		p.leave()
	})
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2})
	j.meanwhile(func() {})
	j.meanwhile(func() {})
	j.succeeds()
}
