package atomics

import (
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/symheap"
)

// Update is one operation of a batch.
type Update[T Number] struct {
	Var   symheap.Var[T]
	Value T
}

// XorBatch is [Xor] for each update in turn. Where the variables are scattered
// over more memory than the caches hold, it is faster than a loop, since it fetches
// many at once. Each update is atomic, and the batch as a whole is not.
func XorBatch[T Integer](updates []Update[T]) {
	const call = "atomics: XorBatch"
	const lookAhead = 16 // about as many cache misses as a core keeps in flight
	for i := range updates {
		handle.Var[T](updates[i].Var).Addr(call) // misuse panics before anything is written
	}
	for i := -lookAhead; i < len(updates); i++ {
		if i+lookAhead < len(updates) {
			mem.PrefetchForWrite(mem.As[byte](handle.Var[T](updates[i+lookAhead].Var).Addr(call)))
		}
		if i >= 0 {
			Xor(updates[i].Var, updates[i].Value)
		}
	}
}
