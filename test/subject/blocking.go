package main

import (
	"fmt"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/wait"
)

// odd has PE 1 do one thing and the others another.
func odd(one, others body) body {
	return func(pe *pgas.PE) {
		if pe.Rank() == 1 {
			one(pe)
		} else {
			others(pe)
		}
	}
}

func barrier(pe *pgas.PE) {
	pe.Barrier() // site: barrier
}

func reduce[T int | float64](n int) body {
	return func(pe *pgas.PE) {
		collective.Reduce(pe.World(), collective.Sum, make([]T, n), make([]T, n)) // site: reduce
	}
}

var mismatches = map[string]body{
	"barrier-alloc":  odd(func(pe *pgas.PE) { pgas.Make[int](pe, 10) }, barrier),
	"barrier-end":    odd(func(*pgas.PE) {}, barrier),
	"barrier-reduce": odd(reduce[int](1), barrier),
	"lengths":        odd(reduce[int](1), reduce[int](100000)),
	"types":          odd(reduce[int](4), reduce[float64](4)),
	"roots": func(pe *pgas.PE) {
		team, err := pe.World().SplitStrided(0, 1, 2)
		if must(err); team != nil {
			collective.BroadcastValue(team, 0, team.Rank())
		}
	},
}

var stalls = map[string]body{
	// Six PEs block in five ways, until a line comes on standard input.
	"stall": func(pe *pgas.PE) {
		flag, lock, world := pgas.New[int](pe), pgas.NewLock(pe), pe.World()
		if pe.Rank() == 2 {
			lock.Lock()
		}
		pe.Barrier()
		switch pe.Rank() {
		case 0:
			go func() {
				if _, err := fmt.Scanln(); err == nil {
					flag.On(2).Put(1)
				}
			}()
		case 2:
			wait.Until(flag, wait.EQ, 1) // site: wait
			lock.Unlock()
			msg.Send[int](world, nil, 4, 9)
			_, err := msg.Recv(world, make([]int, 9999), 5, 8)
			must(err)
		case 3:
			lock.Lock()
		case 4:
			_, err := msg.Recv[int](world, nil, 2, 9)
			must(err)
		case 5:
			msg.Send(world, make([]int, 9999), 2, 8)
		}
		barrier(pe)
	},
	"one-computes": odd(func(pe *pgas.PE) {
		holdUp(pe, 400*time.Millisecond)
		barrier(pe)
	}, barrier),
	"busy": func(pe *pgas.PE) {
		lock, counter := pgas.NewLock(pe), pgas.New[int](pe).On(0)
		if pe.Rank() == 0 {
			fmt.Println("running")
		}
		for {
			pgas.Free(pe, pgas.Make[int](pe, 1<<14))
			pe.Barrier()
			lock.Lock()
			counter.Put(counter.Get() + 1)
			lock.Unlock()
		}
	},
}
