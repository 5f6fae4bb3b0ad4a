package main

import (
	"maps"
	"os"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// reducing has PE 0 use an operator that is not recognised, PE 1 Sum and the rest Max.
func reducing(call func(*pgas.Team, collective.Op[int], []int, []int), n int) body {
	return func(pe *pgas.PE) {
		ops := []collective.Op[int]{collective.Elementwise(func(a, b int) int { return a + b }), collective.Sum[int], collective.Max[int]}
		call(pe.World(), ops[min(pe.Rank(), 2)], make([]int, n), make([]int, n))
	}
}

// pausingLast has the last PE stopped for a while in its first long wait, which PE 0 is late for.
func pausingLast(then body) body {
	return func(pe *pgas.PE) {
		last := pe.Size() - 1
		if pid := collective.BroadcastValue(pe.World(), os.Getpid(), last); pe.Rank() == 0 {
			holdUp(pe, 30*time.Millisecond, last)
			must(syscall.Kill(pid, syscall.SIGSTOP))
			time.AfterFunc(300*time.Millisecond, func() { must(syscall.Kill(pid, syscall.SIGCONT)) })
		}
		then(pe)
	}
}

// sharing passes a call an array of which each node has one copy, and a private one.
func sharing(n int, call func(t *pgas.Team, perNode, private []int)) body {
	return func(pe *pgas.PE) {
		perNode, err := pgas.Alloc[int](pe, 4*n, pgas.PerNode())
		must(err)
		call(pe.World(), perNode.Local(), make([]int, n))
	}
}

func init() {
	maps.Copy(mismatches, map[string]body{
		"operators-short":  reducing(collective.Reduce[int], 1),
		"operators-long":   reducing(collective.Reduce[int], 1000),
		"operators-paused": pausingLast(reducing(collective.Reduce[int], 1)),
		"lengths-paused": pausingLast(func(pe *pgas.PE) {
			barrier(pe)
			reduce[int](1 + pe.Rank())(pe)
		}),
		"operators-scan": reducing(collective.ExScan[int], 1),
	})
	maps.Copy(faults, map[string]body{
		"shared-Scan":     sharing(1, func(t *pgas.Team, dst, src []int) { collective.Scan(t, collective.Sum, dst, src) }),
		"shared-ExScan":   sharing(1000, func(t *pgas.Team, dst, src []int) { collective.ExScan(t, collective.Sum, dst, src) }),
		"shared-Reduce":   sharing(1000, func(t *pgas.Team, buf, _ []int) { collective.Reduce(t, collective.Sum, buf, buf) }),
		"shared-AllToAll": sharing(4, func(t *pgas.Team, dst, src []int) { collective.AllToAll(t, dst, src) }),
		"shared-AllToAllV": sharing(4, func(t *pgas.Team, dst, src []int) {
			collective.AllToAllV(t, dst[:0], src, []int{1, 1, 1, 1})
		}),
		"shared-AllToAllStrided": sharing(4, func(t *pgas.Team, dst, src []int) {
			collective.AllToAllStrided(t, dst[t.Rank():], src, 2, 1, 1)
		}),
		"shared-Broadcast": sharing(4, func(t *pgas.Team, buf, _ []int) { collective.Broadcast(t, buf[t.Rank():][:4], 0) }),
		"shared-Collect": sharing(4, func(t *pgas.Team, buf, private []int) { // PE 0 gathers onto the others' sources
			if t.Rank() == 0 {
				collective.Collect(t, buf, private)
			} else {
				collective.Collect(t, nil, buf[:4])
			}
		}),
		"shared-direct": func(pe *pgas.PE) {
			dst, _ := pgas.Make[int](pe, 1).On(0).Direct()
			collective.Scan(pe.World(), collective.Sum, dst, []int{1})
		},
	})
}
