package main

import (
	"fmt"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

func init() {
	faults["items-at-exit"] = func(pe *pgas.PE) {
		if m := ignoring[int](pe); pe.Rank() == 1 {
			m.Send(0, 1)
			pe.Exit(0)
		}
	}
	faults["drained-at-exit"] = func(pe *pgas.PE) {
		ignoring[int](pe).Send(0, 1)
		dist.Drain(pe.World())
		pe.Exit(0)
	}
	faults["items-at-nested-finalize"] = func(pe *pgas.PE) {
		handled := 0
		m := dist.NewMailbox(pe.World(), func(int, int) { handled++ })
		defer func() {
			cause := recover()
			dist.Drain(pe.World())
			fmt.Println(cause, handled)
		}()
		inner := join()
		defer func() { must(inner.Finalize()) }()
		m.Send(0, 1)
		panic("burst")
	}
}
