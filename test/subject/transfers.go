package main

import (
	"bytes"
	"fmt"
	"log"
	"runtime"
	"sync"

	"github.com/goshmem/goshmem/pgas"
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
