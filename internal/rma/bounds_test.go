package rma

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma/sim"
)

// gated is a real network as far as the Endpoint can tell, which refuses all packets while it is shut.
type gated struct {
	Transport
	shut  atomic.Bool
	taken int // packets; guarded by Endpoint.mu
}

func (g *gated) Send(pe int, packet []byte) bool {
	return !g.shut.Load() && g.Transport.Send(pe, packet)
}

func (g *gated) Poll(deliver func(int, []byte)) {
	g.Transport.Poll(func(from int, packet []byte) {
		deliver(from, packet)
		g.taken++
	})
}

type gatedNode struct {
	*Endpoint
	*gated
	memory []byte
}

func newGatedNodes(t *testing.T, n, size int) []gatedNode {
	nodes, numbers, ports := make([]gatedNode, n), make([]int32, n), make([]sim.Port, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	for i := range nodes {
		gate := &gated{Transport: sim.New(i, ports, 1)}
		nodes[i] = gatedNode{New(i, numbers, gate, func(err error) { t.Error(err) }), gate, make([]byte, size)}
		nodes[i].Expose(0, nodes[i].memory)
		nodes[i].Start()
	}
	return nodes
}

func (n gatedNode) at(pe, offset, size int) Target {
	return Target{PE: pe, Memory: n.memory[offset:][:size]}
}

func (n gatedNode) word(offset int) uint64 {
	return atomic.LoadUint64(mem.At[uint64](n.memory[offset:]))
}

// until waits for a state of the endpoint, and does nothing to bring it about.
func (n gatedNode) until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Microsecond) {
		n.mu.Lock()
		done := holds()
		n.mu.Unlock()
		if done {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

func (n gatedNode) held() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.buffered
}

func TestWritersWaitForARefusingTransport(t *testing.T) {
	const writers = 100
	add, src := Atomic{Op: Add, Value: 1}, make([]byte, 1<<20)
	for name, c := range map[string]struct {
		calls, adds int
		write       func(n gatedNode)
	}{
		"long puts": {1, 0, func(n gatedNode) { n.Put(n.at(1, 8, len(src)), src) }},
		"streamed":  {2000, 1, func(n gatedNode) { n.Update(n.at(1, 0, 8), add) }},
		"signals":   {1000, 1, func(n gatedNode) { n.PutSignal(n.at(1, 8, 8), src[:8], n.at(1, 0, 8), add) }},
		"in order":  {1000, 1, func(n gatedNode) { n.Update(Ordered(1, n.memory[:8]), add) }},
		"fetches":   {1000, 1, func(n gatedNode) { n.FetchNBI(make([]byte, 8), n.at(1, 0, 8), add) }},
		"scattered": {1000, 1, func(n gatedNode) { n.Combine(n.at(1, 0, 8), mem.Bytes([]int{1}), []int{0}, Add, Int64) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := newGatedNodes(t, 2, 8+len(src))
			n := nodes[0]
			n.shut.Store(true)
			var group sync.WaitGroup
			var finished atomic.Int32
			for range writers {
				group.Go(func() {
					for range c.calls {
						c.write(n)
					}
					finished.Add(1)
				})
			}
			n.until(t, "all writers wait or have finished", func() bool { return n.peer(1).inLine+int(finished.Load()) == writers })
			if held := n.held(); held > maxBufferedForPeer+2*MaxPacket {
				t.Errorf("%d bytes are buffered", held)
			}
			n.shut.Store(false)
			group.Wait()
			n.SettleAll()
			if got, want := nodes[1].word(0), uint64(writers*c.calls*c.adds); got != want {
				t.Errorf("%d of %d additions arrived", got, want)
			}
		})
	}
}

func TestRepliesDoNotPileUpForASlowReader(t *testing.T) {
	const size = 8 << 20
	for _, part := range []int{64, longReply - 8, longReply + 1, size} {
		nodes := newGatedNodes(t, 2, size)
		reader, target, got := nodes[0], nodes[1], make([]byte, size)
		for i := range target.memory {
			target.memory[i] = byte(i % 251)
		}
		target.shut.Store(true)
		var group sync.WaitGroup
		var asked atomic.Bool
		group.Go(func() {
			for at := 0; at < size; at += part {
				n := min(part, size-at)
				reader.GetNBI(got[at:][:n], reader.at(1, at, n))
			}
			asked.Store(true)
			reader.Quiet()
		})
		reader.until(t, "the reader waits", func() bool { return (asked.Load() || reader.peer(1).inLine > 0) && len(reader.unsent) == 0 })
		sent := reader.Traffic().Packets
		target.until(t, "the requests arrive", func() bool { return target.taken >= sent })
		if held := target.held(); held > maxBufferedForPeer {
			t.Errorf("for gets of %d bytes, the target holds %d", part, held)
		}
		target.shut.Store(false)
		group.Wait()
		if !bytes.Equal(got, target.memory) {
			t.Errorf("gets of %d bytes read the wrong data", part)
		}
	}
}

func TestBuffersDoNotGrowWithPeers(t *testing.T) {
	const pes = 1000
	nodes := make([]int32, pes)
	for pe := range nodes {
		nodes[pe] = int32(pe)
	}
	e, memory := New(0, nodes, sink{}, func(err error) { t.Error(err) }), make([]byte, maxBody)
	e.Expose(0, memory)
	for pe := 1; pe < pes; pe++ {
		e.Put(Target{PE: pe, Memory: memory}, memory)
		if e.buffered > maxBuffered+MaxPacket {
			t.Fatalf("after puts to %d PEs, %d bytes are buffered", pe, e.buffered)
		}
	}
	e.Flush()
	kept := len(e.spare) * MaxPacket
	for _, p := range e.peers {
		kept += cap(p.batch)
	}
	if e.buffered != 0 || kept > maxSpare*MaxPacket {
		t.Errorf("with all sent, %d bytes count as buffered and %d are kept", e.buffered, kept)
	}
}

// Far more goroutines wait than may poll. Each must get its own reply.
func TestEveryWaiterIsReleased(t *testing.T) {
	const goroutines, rounds = 500, 10
	n := newGatedNodes(t, 2, 8*goroutines)[0]
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			for round := range uint64(rounds) {
				n.Update(n.at(1, 8*g, 8), Atomic{Op: Add, Value: uint64(g)})
				n.Quiet()
				if old := n.Fetch(n.at(1, 8*g, 8), Atomic{Op: Load}); old != (round+1)*uint64(g) {
					t.Errorf("goroutine %d fetched %d in round %d", g, old, round)
				}
			}
		})
	}
	group.Wait()
}

func TestAReplyReleasesOnlyItsOwnWaiter(t *testing.T) {
	e := New(0, []int32{0, 1}, sink{}, func(err error) { t.Error(err) })
	e.Expose(0, make([]byte, 8))
	p, waiting := e.peer(1), []*waiter{{}, {}, {}} // one from the pool may still be done
	for _, w := range waiting {
		e.askToConfirm(p)
		p.replies.enlist(w)
	}
	for answered := range waiting {
		e.deliver(1, mem.Bytes([]record{{head: newHead(replyRecord, 0, 0)}}))
		for i, w := range waiting {
			if woken := w.done.Load(); woken != (i <= answered) {
				t.Errorf("after %d replies, waiter %d woken: %v", answered+1, i, woken)
			}
		}
	}
}
