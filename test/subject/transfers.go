package main

import (
	"bytes"
	"fmt"
	"log"
	"runtime"
	"sync"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// transferJobs load the one-sided operations between nodes.
var transferJobs = map[string]body{
	"remote-gets": func(pe *pgas.PE) {
		word := pgas.New[int](pe)
		if pe.Rank() == 0 {
			for range 3000 {
				word.On(1).Get()
			}
		}
		for range 100 {
			word.On(1).Put(1)
			pe.Barrier() // its Quiet waits for the network too
		}
	},

	// Only the library allocates here: all goroutines share one source.
	"many-long-puts": func(pe *pgas.PE) {
		const goroutines, size = 100, 4 << 20
		data, src := pgas.Make[byte](pe, size), bytes.Repeat([]byte{7}, size)
		reportAllocated(pe, func() {
			var group sync.WaitGroup
			for range goroutines * (1 - pe.Rank()) {
				group.Go(func() { data.On(1).Put(src) })
			}
			group.Wait()
		})
		if pe.Rank() == 1 && !bytes.Equal(data.Local(), src) {
			log.Fatal("the data differs")
		}
	},

	"long-collectives": func(pe *pgas.PE) {
		const n = 3 << 17 // several rounds, with parts long enough for RMA
		symmetric, private := pgas.Make[int](pe, 2*n).Local(), make([]int, 2*n)
		for _, buffers := range [][]int{symmetric, private} {
			checkLongCollectives(pe.World(), buffers[:n], buffers[n:])
		}
	},
}

func checkLongCollectives(t *pgas.Team, dst, src []int) {
	size, block := t.Size(), len(src)/t.Size()
	check := func(call string, want func(i int) int) {
		for i, got := range dst {
			if got != want(i) {
				log.Fatalf("after %s, element %d is %d, and not %d", call, i, got, want(i))
			}
		}
	}
	for i := range src {
		src[i] = i*size + t.Rank()
	}
	collective.AllToAll(t, dst, src)
	check("AllToAll", func(i int) int { return (t.Rank()*block+i%block)*size + i/block })
	collective.Collect(t, dst, src[:block])
	check("Collect", func(i int) int { return i%block*size + i/block })
	copy(dst, src)
	collective.Broadcast(t, dst, 1)
	check("Broadcast", func(i int) int { return i*size + 1 })
	copy(dst, src)
	collective.Reduce(t, collective.Sum, dst, dst)
	check("Reduce", func(i int) int { return i*size*size + size*(size-1)/2 })
}

// reportAllocated prints how much of the Go heap some work and a barrier took, whether or not they kept it.
func reportAllocated(pe *pgas.PE, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	pe.Barrier()
	runtime.ReadMemStats(&after)
	fmt.Printf("PE %d allocated %d MiB\n", pe.Rank(), (after.TotalAlloc-before.TotalAlloc)>>20)
}
