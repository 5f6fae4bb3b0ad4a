//go:build long

// Hot is compiled by a test, which looks for calls left in the function hot and in a reduction.
package main

import (
	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

//go:noinline
func hot(a pgas.Array[int], pe, i int) int {
	v := a.On(pe).At(i)
	v.Put(v.On(0).Get())
	return atomics.FetchAdd(v, atomics.Load(v))
}

func main() {
	pgas.Main(func(pe *pgas.PE) error {
		collective.ReduceValue(pe.World(), collective.Sum, hot(pgas.Make[int](pe, 1), 0, 0))
		return nil
	})
}
