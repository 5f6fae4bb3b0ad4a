// Isolation measures what separate processes are for: the latency of a worker
// that allocates a little, while another churns a large heap. It runs the pair as
// two PEs or, with -goroutines, as two goroutines of one process.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

func main() {
	duration := flag.Duration("time", 5*time.Second, "how long to measure")
	goroutines := flag.Bool("goroutines", false, "run as two goroutines, not two PEs")
	flag.Parse()

	if *goroutines {
		var done atomic.Bool
		go churn(done.Load)
		work("goroutines", *duration)
		done.Store(true)
		return
	}
	pgas.Main(func(pe *pgas.PE) error {
		done := pgas.New[int](pe)
		if pe.Rank() == 1 {
			churn(func() bool { return wait.Test(done, wait.EQ, 1) })
		} else {
			work("PEs", *duration)
			done.On(1).Put(1)
		}
		return nil
	}, pgas.PEs(2))
}

type node struct {
	next *node
	_    [7]int
}

//go:noinline
func list(length int) (head *node) {
	for range length {
		head = &node{next: head}
	}
	return head
}

// churn keeps 256 MiB of lists alive, and replaces them without rest.
func churn(done func() bool) {
	lists := make([]*node, 1<<16)
	for i := 0; !done(); i++ {
		lists[i%len(lists)] = list(64)
	}
}

// work serves a request every 100 µs. Latency counts from when the request was
// due, so a pause counts for every request that it delays.
func work(name string, duration time.Duration) {
	const interval = 100 * time.Microsecond
	latencies := make([]time.Duration, max(duration/interval, 1))
	start := time.Now()
	for i := range latencies {
		due := time.Duration(i) * interval
		for time.Since(start) < due {
		}
		runtime.KeepAlive(list(16))
		latencies[i] = time.Since(start) - due
	}
	slices.Sort(latencies)
	at := func(fraction float64) time.Duration { return latencies[int(fraction*float64(len(latencies)-1))] }
	fmt.Printf("%s: median %v, p99 %v, p99.9 %v, worst %v\n", name, at(0.5), at(0.99), at(0.999), at(1))
}
