package park_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/wait"
)

// parkAtOnce leaves waits nothing but the eventcount, so that a lost wake-up is a hang.
func parkAtOnce() (stop func() bool) {
	park.WithoutPolling()
	return testkit.Watchdog("a wake-up was lost")
}

// jitter moves the write around within the time that a peer takes to fall asleep.
func jitter(random *rand.Rand) {
	for start, delay := time.Now(), time.Duration(random.IntN(3000)); time.Since(start) < delay; {
	}
}

func rounds() int {
	if !testkit.Tuned {
		return 300 // its sleeps poll, so none can be lost
	}
	return testkit.Rounds(10000)
}

func TestNoWakeUpIsLost(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer parkAtOnce()()
		wakeEachOther(t, pe)
	}, 2, 3)
}

// wakeEachOther makes the PEs wait for each other in every way, many times.
func wakeEachOther(t *testing.T, pe *pgas.PE) {
	random := rand.New(rand.NewPCG(1, uint64(pe.Rank())))
	previous, next := testkit.Neighbours(pe)
	flag, data, lock := pgas.New[uint64](pe), pgas.Make[int](pe, 1), pgas.NewLock(pe)
	for round := range rounds() {
		jitter(random)
		switch round % 5 {
		case 0:
			atomics.Store(flag.On(next), uint64(round+1)<<32) // only the upper half changes
			pe.Fence()
			wait.Until(flag, wait.GE, uint64(round+1)<<32)
		case 1:
			data.On(next).PutSignal([]int{round}, flag, uint64(round+1)<<32)
			wait.Until(flag, wait.GE, uint64(round+1)<<32)
			testkit.Equal(t, "payload", data.Local()[0], round)
		case 2:
			pe.Barrier()
		case 3:
			lock.Lock()
			jitter(random)
			lock.Unlock()
		case 4:
			msg.Send(pe.World(), []int{round}, next, 0)
			_, err := msg.Recv(pe.World(), make([]int, 1), previous, 0)
			testkit.Must(t, err)
		}
	}
}

func TestEveryWriteNotifies(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer parkAtOnce()()
		a := pgas.Make[uint64](pe, 1)
		remote := a.On(1)
		for i, write := range []func(uint64){
			remote.At(0).Put,
			func(x uint64) { remote.Put([]uint64{x}) },
			func(x uint64) { remote.PutStrided([]uint64{x}, pgas.Stride{Count: 1}) },
			func(uint64) { remote.PutSignalAdd(nil, a.At(0), 1) },
			func(x uint64) { atomics.Max(remote.At(0), x) },
			func(x uint64) { atomics.CompareSwap(remote.At(0), x-1, x) },
			func(x uint64) { atomics.Xor(remote.At(0), x^(x-1)) },
		} {
			if want := uint64(i + 1); pe.Rank() == 0 {
				time.Sleep(20 * time.Millisecond) // the peer is to be asleep
				write(want)
			} else {
				testkit.Equal(t, "value", wait.Until(a.At(0), wait.GE, want), want)
			}
			pe.Barrier()
		}
	}, 2)
}
