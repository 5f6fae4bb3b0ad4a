package groupsync

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// The sizes straddle each power of the radix, where dissemination gains a round.
var sizes = []int{1, 2, 3, 4, 5, 7, 8, 9, 10, 16, 17, 63, 64, 65, 100, 513}

func eachGroup(t *testing.T, test func(t *testing.T, algorithm Algorithm, size int)) {
	for algorithm, name := range []string{Central: "central", Dissemination: "dissemination"} {
		for _, size := range sizes {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) { test(t, Algorithm(algorithm), size) })
		}
	}
}

// runGroup runs a goroutine for each member of a new group. Outside a job, waits park
// at once and do not poll, so a lost wake-up is a hang.
func runGroup(t *testing.T, algorithm Algorithm, size int, member func(g *Group, rank int)) {
	// Unlike Go's heap, a mapping is aligned, and its plain stores are no data race.
	memory, err := syscall.Mmap(-1, 0, size*mem.Size[Flags](), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	flags := mem.Slice[Flags](memory)
	defer time.AfterFunc(30*time.Second, func() {
		debug.SetTraceback("all")
		panic(t.Name() + " hangs")
	}).Stop()
	var members sync.WaitGroup
	for rank := range size {
		members.Go(func() { member(New(algorithm, rank, size, func(m int) *Flags { return &flags[m] }), rank) })
	}
	members.Wait()
	if err := syscall.Munmap(memory); err != nil {
		t.Fatal(err)
	}
}

func arriveAndWait(g *Group, tag uint32) bool {
	g.Arrive(tag)
	return g.Wait(nil)
}

func barrier(g *Group, tag uint32) bool { return g.Barrier(tag, nil) }

var protocols = []func(*Group, uint32) bool{arriveAndWait, barrier}

func payloadOf(rank, step int) []byte {
	return bytes.Repeat(binary.LittleEndian.AppendUint64(nil, uint64(step)<<32|uint64(rank)), PayloadSize/8)
}

func TestAllArriveAndPayloadsAreVisible(t *testing.T) {
	eachGroup(t, func(t *testing.T, algorithm Algorithm, size int) {
		var arrived atomic.Int64
		var failure sync.Once // members carry on, or the others would hang
		runGroup(t, algorithm, size, func(g *Group, rank int) {
			shared, own := rand.New(rand.NewPCG(1, 0)), rand.New(rand.NewPCG(2, uint64(rank)))
			for step := 1; step <= 4+600/size; step++ {
				check := func(ok bool, what string) {
					if !ok {
						failure.Do(func() { t.Errorf("member %d, step %d: %s", rank, step, what) })
					}
				}
				for range own.IntN(4) {
					runtime.Gosched()
				}
				copy(g.NextPayload()[:], payloadOf(rank, step))
				arrived.Add(1)
				tag := []uint32{0, 1<<32 - 1, shared.Uint32()}[shared.IntN(3)] // a tag may repeat
				check(protocols[shared.IntN(2)](g, tag), "equal tags disagree")
				check(arrived.Load() >= int64(step*size), "passed before all had arrived")
				check(g.Steps() == uint32(step), "wrong count of steps")
				for i := range min(size, 65) {
					member := (rank + 1 + i) % size
					check(bytes.Equal(g.Payload(member)[:], payloadOf(member, step)), "wrong payload")
				}
			}
		})
	})
}

// Dissemination gives each member a different path to the late one.
func TestNobodyPassesBeforeTheLastArrives(t *testing.T) {
	eachGroup(t, func(t *testing.T, algorithm Algorithm, size int) {
		var arrived, passed atomic.Int64
		runGroup(t, algorithm, size, func(g *Group, rank int) {
			if rank == size/2 {
				for arrived.Load() < int64(size-1) {
					runtime.Gosched()
				}
				time.Sleep(2 * time.Millisecond) // time for the others to pass wrongly
				if n := passed.Load(); n != 0 {
					t.Errorf("%d members passed", n)
				}
			}
			g.Arrive(1)
			arrived.Add(1)
			g.Wait(nil)
			passed.Add(1)
		})
	})
}

// failLaterRounds stands in for the end of the job. It releases the members that wait for
// a flag which g, having seen a mismatch, will never set.
func failLaterRounds(g *Group) {
	signal := g.signals[g.step%2]
	for _, p := range g.partners[g.step%2] {
		if p.setFirst != nil && atomic.LoadUint64(p.setFirst) != signal {
			g.own.set(p.setFirst, signal|^uint64(sequenceMask))
		}
	}
}

func TestNobodyPassesMismatchedTags(t *testing.T) {
	eachGroup(t, func(t *testing.T, algorithm Algorithm, size int) {
		if size == 1 {
			return
		}
		// Each case has another odd member, protocol, parity and differing bit.
		for i, odd := range []int{0, size - 1, size / 2, 1} {
			runGroup(t, algorithm, size, func(g *Group, rank int) {
				protocol, tag := protocols[i/2], uint32(6)
				for range i {
					protocol(g, tag)
				}
				if rank == odd {
					tag ^= 1 << []int{0, 15, 16, 31}[i]
				}
				if protocol(g, tag) {
					t.Errorf("member %d passed, although member %d has another tag", rank, odd)
				}
				failLaterRounds(g)
			})
		}
	})
}

// The first of the two only signals, since its wait need never return.
func TestSecondOfAPairDetectsTheOtherProtocol(t *testing.T) {
	for i, signalOtherWay := range []func(*Group){func(g *Group) { g.count(1, 7) }, func(g *Group) { g.Arrive(7) }} {
		for first := range 2 {
			signalled := make(chan struct{})
			runGroup(t, Dissemination, 2, func(g *Group, rank int) {
				if rank == first {
					signalOtherWay(g)
					close(signalled)
					return
				}
				<-signalled
				if protocols[i](g, 7) {
					t.Errorf("member %d passed with protocol %d", rank, i)
				}
			})
		}
	}
}
