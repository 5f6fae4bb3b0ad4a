package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
)

const wordsPerMiB = 1 << 17

// rdmaJobs are for hosts with cards.
var rdmaJobs = map[string]body{
	"rdma-counts": countEachTransfer,
	"rdma-churn":  churn,

	// Each object takes the place of the last, whose pages have gone back to the system.
	"rdma-reuse": func(pe *pgas.PE) {
		const n = 2 * wordsPerMiB
		previous, next := testkit.Neighbours(pe)
		for round := range 3 {
			a := pgas.Make[int](pe, n)
			a.On(next).Put(series(make([]int, n), round, pe.Rank()))
			pe.Barrier()
			checkSeries("a put", a.Local(), round, previous)
			pinned, resident := pinnedKiB(), testkit.SharedMemory()>>10
			pgas.Free(pe, a)
			pe.Barrier()
			fmt.Printf("unpinned %d MiB, released %d MiB\n", (pinned-pinnedKiB()+512)>>10, (resident-testkit.SharedMemory()>>10+512)>>10)
		}
	},

	// PE 0 writes to the start of each MiB, which has PE 1 pin them all if it may. Then PE 1 needs buffers.
	"rdma-budget": func(pe *pgas.PE) {
		const mebibytes, n = 48, wordsPerMiB / 16
		a := pgas.Make[int](pe, mebibytes*wordsPerMiB)
		for i := range mebibytes * (1 - pe.Rank()) {
			a.On(1).Slice(i*wordsPerMiB, i*wordsPerMiB+n).Put(series(a.Local()[:n], i, 0))
		}
		pe.Barrier()
		for i := range mebibytes * pe.Rank() {
			checkSeries("a put", a.Local()[i*wordsPerMiB:][:n], i, 0)
		}
		if pe.Rank() == 1 {
			a.On(0).Put(series(make([]int, 2*wordsPerMiB), 0, 1))
		} else {
			fmt.Println(job.Current.RMA.Traffic().Direct/(8*n), "puts by RDMA")
		}
		pe.Barrier()
		checkSeries("a put", a.Local()[:2*wordsPerMiB*(1-pe.Rank())], 0, 1)
	},

	// PE 1 has the key of PE 0's staging buffer, and cannot give it up. The hosts share one kernel.
	"rdma-free-team": func(pe *pgas.PE) {
		for _, stops := range []bool{true, false} { // the second withdrawal races with Finalize
			team, err := pe.World().Split(0, 0)
			must(err)
			pid, words := collective.BroadcastValue(team, os.Getpid(), 1), series(make([]int, wordsPerMiB/4), 0, pe.Rank())
			collective.Broadcast(team, words, 1)
			checkSeries("a broadcast", words, 0, 1)
			if pe.Barrier(); stops && pe.Rank() == 0 {
				must(syscall.Kill(pid, syscall.SIGSTOP))
				team.Free()
				must(syscall.Kill(pid, syscall.SIGCONT))
			} else {
				team.Free()
			}
		}
		fmt.Println("PE", pe.Rank(), "sent", job.Current.RMA.Traffic().Direct>>10, "KiB by RDMA")
	},

	"rdma-forever": func(pe *pgas.PE) {
		a := pgas.Make[int](pe, wordsPerMiB)
		_, next := testkit.Neighbours(pe)
		for round := 0; ; round++ {
			a.On(next).Put(a.Local())
			if pe.Quiet(); round == 0 {
				fmt.Println("ready", pe.Rank())
			}
		}
	},
}

func series(words []int, round, rank int) []int {
	for i := range words {
		words[i] = round<<40 | rank<<32 | i + 1
	}
	return words
}

func checkSeries(what string, words []int, round, rank int) {
	for i, got := range words {
		if want := round<<40 | rank<<32 | i + 1; got != want {
			log.Fatalf("after %s in round %d, word %d is %#x, and not %#x", what, round, i, got, want)
		}
	}
}

// pinnedKiB returns the kernel's count.
func pinnedKiB() (size int) {
	status, err := os.ReadFile("/proc/self/status")
	must(err)
	_, after, _ := strings.Cut(string(status), "VmPin:")
	_, err = fmt.Sscan(after, &size)
	must(err)
	return size
}

// countEachTransfer moves 4 MiB between two PEs in each way, and prints how it went.
func countEachTransfer(pe *pgas.PE) {
	const n = 4 * wordsPerMiB
	world, first, a, round := pe.World(), pe.Rank() == 0, pgas.Make[int](pe, n), 0
	count := func(what string, transfer func()) {
		pe.Barrier()
		before := job.Current.RMA.Traffic()
		transfer()
		pe.Barrier()
		after := job.Current.RMA.Traffic()
		sums := []int{after.Direct - before.Direct, after.Bytes - before.Bytes}
		if collective.Reduce(world, collective.Sum, sums, sums); first {
			fmt.Printf("%s: %d KiB by RDMA, %d KiB in packets\n", what, sums[0]>>10, sums[1]>>10)
		}
	}
	for i, buffer := range [][]int{make([]int, n), pgas.Make[int](pe, n).Local()} {
		kind := []string{"private ", "symmetric "}[i]
		round++
		count(kind+"put", func() {
			if first {
				a.On(1).Put(series(buffer, round, 0))
			}
		})
		count(kind+"get", func() {
			if clear(buffer); first {
				a.On(1).Get(buffer)
				checkSeries("a get", buffer, round, 0)
			}
		})
		count(kind+"message", func() {
			if first {
				msg.Send(world, buffer, 1, 0)
				return
			}
			_, err := msg.Recv(world, buffer, 0, 0)
			must(err)
			checkSeries("a message", buffer, round, 0)
		})
		round++
		count(kind+"broadcast", func() {
			collective.Broadcast(world, series(buffer, round, pe.Rank()), 1)
			checkSeries("a broadcast", buffer, round, 1)
		})
		count(kind+"reduction", func() {
			half := series(buffer[:n/2], round, pe.Rank())
			collective.Reduce(world, collective.Max, half, half)
			checkSeries("a reduction", half, round, 1)
		})
	}
}

// churn allocates, frees and transfers at random, while the collector gives Go's buffers back to the system.
// All PEs draw the same numbers.
func churn(pe *pgas.PE) {
	random, live := rand.New(rand.NewPCG(25, 1)), make([]pgas.Array[int], 3)
	previous, next := testkit.Neighbours(pe)
	length := func() int { return 1<<13 + random.IntN(wordsPerMiB>>random.IntN(3)) }
	for i := range live {
		live[i] = pgas.Make[int](pe, length())
	}
	for round := range 24 {
		var err error
		a, isShared := &live[random.IntN(len(live))], false
		switch random.IntN(4) {
		case 0:
			pgas.Free(pe, *a)
			*a = pgas.Make[int](pe, length())
		case 1:
			*a, err = pgas.Realloc(pe, *a, length())
		case 2:
			isShared = true
			shared, allocErr := pgas.Alloc[int](pe, length(), pgas.PerNode())
			a, err = &shared, allocErr
		}
		must(err)

		writes, n := !isShared || pe.Rank() == 0, a.Len()
		target, writer := next, previous
		if isShared {
			target, writer = pe.Size()-1, 0
		}
		put, get := a.On(target).Put, a.On(target).Get
		if random.IntN(2) == 0 {
			put, get = a.On(target).PutNBI, a.On(target).GetNBI
		}
		if writes {
			put(series(make([]int, n), round, pe.Rank()))
		}
		debug.FreeOSMemory()
		if pe.Barrier(); !isShared || pe.Rank() == target {
			checkSeries("a put", a.Local(), round, writer)
		}
		if got := make([]int, n); writes {
			get(got)
			debug.FreeOSMemory()
			pe.Quiet()
			checkSeries("a get", got, round, pe.Rank())
		}
		if pe.Barrier(); isShared {
			pgas.Free(pe, *a)
		}
	}
	fmt.Printf("PE %d verified, with %d MiB by RDMA\n", pe.Rank(), job.Current.RMA.Traffic().Direct>>20)
}
