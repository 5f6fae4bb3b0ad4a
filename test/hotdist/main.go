//go:build long

// Hotdist is compiled by a test, which looks for calls left in the function hot.
package main

import (
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

//go:noinline
func hot(a *dist.Array[int], m *dist.Mailbox[int], i int) {
	a.At(i).Put(a.At(0).Get())
	m.Send(a.Owner(i), i)
}

func main() {
	pgas.Main(func(pe *pgas.PE) error {
		hot(dist.NewArray[int](pe, 1), dist.NewMailbox(pe.World(), func(_, _ int) {}), 0)
		dist.Drain(pe.World())
		return nil
	})
}
