package main

import (
	"fmt"
	"maps"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/wait"
)

func ignoring[T any](pe *pgas.PE) *dist.Mailbox[T] {
	return dist.NewMailbox(pe.World(), func(int, T) {})
}

// useContainers passes numbers through each container in turn, and prints what comes out.
func useContainers(pe *pgas.PE) {
	const n = 100000
	world, numbers := pe.World(), dist.NewArray[int](pe, n)
	var indices []int
	for i, x := range numbers.Owned() {
		*x, indices = i, append(indices, n-1-i)
	}
	perNode, err := pgas.Alloc[int](pe, 1, pgas.PerNode())
	if err != nil {
		pe.Abort(err)
	}
	gathered := make([]int, len(indices))
	numbers.Gather(gathered, indices)

	sums := dist.NewMap[string](world, func(a, b int) int { return a + b })
	relay := dist.NewMailbox(world, func(_, x int) { sums.Put(fmt.Sprint(x%1000), x) })
	for _, x := range gathered {
		relay.Send(x%pe.Size(), x)
	}
	keys, sum := sums.Len(), sums.Lookup([]string{"7"})["7"]

	atomics.Add(perNode.On(pe.Size()-1-pe.Rank()).At(0), 1)
	fmt.Println(keys, sum, wait.Until(perNode.At(0), wait.GE, pe.Shared().Size()))
}

func init() {
	talks["containers"] = useContainers
	maps.Copy(mismatches, map[string]body{
		"array-lengths": func(pe *pgas.PE) { dist.NewArray[int](pe, 9+pe.Rank()) },
		"mailbox-types": odd(func(pe *pgas.PE) { ignoring[string](pe) }, func(pe *pgas.PE) { ignoring[[]byte](pe) }),
		"value-types": odd(
			func(pe *pgas.PE) { collective.BroadcastValue(pe.World(), "", 0) },
			func(pe *pgas.PE) { collective.BroadcastValue(pe.World(), []byte{}, 0) }),
		"lookup-maps": func(pe *pgas.PE) {
			both := []*dist.Map[int, int]{dist.NewMap[int, int](pe.World(), nil), dist.NewMap[int, int](pe.World(), nil)}
			both[pe.Rank()%2].Lookup([]int{1})
		},
		"drain-barrier": func(pe *pgas.PE) {
			ignoring[int](pe)
			odd(func(pe *pgas.PE) { dist.Drain(pe.World()) }, barrier)(pe)
		},
	})
	stalls["send-to-barrier"] = func(pe *pgas.PE) {
		for m := ignoring[int](pe); pe.Rank() == 1; {
			m.Send(0, 0)
		}
		barrier(pe)
	}
	talks["slow-handler"] = func(pe *pgas.PE) { // PE 1 is blocked all the while, and PE 0 is not
		m := dist.NewMailbox(pe.World(), func(_ int, pause time.Duration) { time.Sleep(pause) })
		if pe.Rank() == 0 {
			m.Send(0, 600*time.Millisecond)
		} else {
			for range 1 << 20 {
				m.Send(0, 0)
			}
		}
		dist.Drain(pe.World())
	}
	maps.Copy(talks, losses)
}

// losses leave items unhandled.
var losses = map[string]body{
	"item-for-freed": func(pe *pgas.PE) {
		m := ignoring[int](pe)
		if pe.Rank() == 0 {
			m.Free()
		} else {
			m.Send(0, 0)
			m.Send(0, 0)
		}
		dist.Drain(pe.World())
	},
	"items-at-end": func(pe *pgas.PE) {
		if m := ignoring[string](pe); pe.Rank() == 1 {
			m.Send(0, "one")
			m.Send(1, "two")
		}
	},
	"puts-in-freed-team": func(pe *pgas.PE) {
		team, err := pe.World().Split(0, 0)
		must(err)
		defer team.Free()
		if counts := dist.NewMap[string](team, func(a, b int) int { return a + b }); pe.Rank() == 1 {
			counts.Put("three", 3)
		}
	},
	"items-at-deferred-finalize": func(pe *pgas.PE) {
		defer func() { _ = pe.Finalize() }()
		ignoring[int](pe).Send(0, 0)
	},
	"items-at-panic": func(pe *pgas.PE) {
		defer func() { _ = pe.Finalize() }()
		ignoring[int](pe).Send(0, 0)
		panic("burst")
	},
	"items-after-recover": func(pe *pgas.PE) {
		defer func() { _ = recover() }()
		m := dist.NewMailbox(pe.World(), func(int, int) { panic("burst") })
		m.Send(pe.Rank(), 0)
		m.Send(pe.Rank(), 0)
		dist.Drain(pe.World())
	},
}
