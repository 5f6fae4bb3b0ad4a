package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/wait"
)

// amount returns the number that follows the subject's name.
func amount() int {
	n, err := strconv.Atoi(flag.Arg(1))
	must(err)
	return n
}

// transfer has move take some MiB of text from one PE to the other, and checks them.
func transfer(from int, move func(pe *pgas.PE, block pgas.Array[byte])) body {
	return func(pe *pgas.PE) {
		page := bytes.Repeat([]byte("for no eavesdrop"), 1<<16)
		block := pgas.Make[byte](pe, amount()*len(page))
		for rest := block.Local(); pe.Rank() == from && len(rest) > 0; {
			rest = rest[copy(rest, page):]
		}
		pe.Barrier()
		move(pe, block)
		pe.Barrier()
		if bytes.Count(block.Local(), page) != amount() {
			log.Fatal("the block is wrong on PE ", pe.Rank())
		}
		fmt.Println("arrived")
	}
}

// withoutDescriptors has PE 1 get from PE 3, to which it has no connection, once one of them can open no file.
func withoutDescriptors(lacking int) body {
	return func(pe *pgas.PE) {
		word := pgas.New[int](pe)
		if pe.Rank() == lacking {
			must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 200, Max: 200}))
			for err := error(nil); err == nil; {
				_, err = syscall.Dup(1)
			}
		}
		pe.Barrier()
		if pe.Rank() == 1 {
			word.On(3).Get()
		}
	}
}

// crowd runs goroutines that each keep a P for a time slice, so any other waits for seconds.
func crowd(goroutines int) {
	var group sync.WaitGroup
	for range goroutines {
		group.Go(func() {
			for start := time.Now(); time.Since(start) < 10*time.Millisecond; {
				occupy()
			}
		})
	}
	group.Wait()
}

// wireJobs load the network between hosts.
var wireJobs = map[string]body{
	"long-put": transfer(0, func(pe *pgas.PE, block pgas.Array[byte]) {
		if pe.Rank() == 0 {
			block.On(1).Put(block.Local())
		}
	}),
	"long-get": transfer(1, func(pe *pgas.PE, block pgas.Array[byte]) {
		if pe.Rank() == 0 {
			block.On(1).Get(block.Local())
		}
	}),
	"long-broadcast": transfer(0, func(pe *pgas.PE, block pgas.Array[byte]) { collective.Broadcast(pe.World(), block.Local(), 0) }),

	"computing-goroutines": func(pe *pgas.PE) {
		crowd(amount() * pe.Rank())
		pe.Barrier()
	},

	// The PEs talk until standard input ends.
	"barriers": func(pe *pgas.PE) {
		ended := make(chan bool, 1)
		if pe.Rank() == 0 {
			fmt.Println("running")
			go func() {
				_, _ = os.Stdin.Read(make([]byte, 1))
				ended <- true
			}()
		}
		for collective.ReduceValue(pe.World(), collective.Sum, len(ended)) == 0 {
			time.Sleep(10 * time.Millisecond)
		}
	},

	"signal-flood": func(pe *pgas.PE) {
		words, signal := pgas.Make[int](pe, 1), pgas.New[uint64](pe)
		var before, after syscall.Rusage
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &before))
		for i := range amount() {
			words.On(0).PutSignalAdd([]int{i}, signal, 1)
		}
		if pe.Rank() == 0 {
			wait.Until(signal, wait.EQ, uint64(amount()*pe.Size()))
		}
		pe.Barrier()
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &after))
		if total := collective.ReduceValue(pe.World(), collective.Sum, int(after.Maxrss-before.Maxrss)); pe.Rank() == 0 {
			fmt.Println("grew by", total>>10, "MiB")
		}
	},

	"origin-without-descriptors": withoutDescriptors(1),
	"target-without-descriptors": withoutDescriptors(3),
}
