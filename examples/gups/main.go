// Gups is the RandomAccess kernel of HPC Challenge: all PEs xor random values into
// random words of one large table. Its rate is in giga-updates per second.
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

type config struct {
	logSize int
	batched bool
}

func main() {
	var c config
	pes := flag.Int("n", 4, "number of PEs")
	flag.IntVar(&c.logSize, "logsize", 22, "the table has 2 to this power words, on all PEs together")
	flag.BoolVar(&c.batched, "batch", true, "hand updates over in batches, not one by one")
	flag.Parse()
	if c.logSize < 0 || c.logSize > 40 {
		log.SetFlags(0)
		log.Fatal("gups: -logsize must be from 0 to 40")
	}
	pgas.Main(c.run, pgas.PEs(*pes))
}

func (c config) run(pe *pgas.PE) error {
	size, me := 1<<c.logSize, pe.Rank()
	updates, table := 4*size, dist.NewArray[uint64](pe, size)
	for i, word := range table.Owned() {
		*word = uint64(i)
	}
	first, end := me*updates/pe.Size(), (me+1)*updates/pe.Size()
	value := nth(first)

	// The benchmark's rules let a PE look up to 1,024 updates ahead.
	batch := make([]atomics.Update[uint64], 0, 1024)
	pe.Barrier()
	start := time.Now()
	for i := first; i < end; i++ {
		value = next(value)
		word := table.At(int(value) & (size - 1))
		if !c.batched {
			atomics.Xor(word, value)
			continue
		}
		batch = append(batch, atomics.Update[uint64]{Var: word, Value: value})
		if len(batch) == cap(batch) {
			atomics.XorBatch(batch)
			batch = batch[:0]
		}
	}
	atomics.XorBatch(batch)
	pe.Barrier()
	elapsed := time.Since(start)

	// Replay the whole stream from its start, and undo what fell on this PE.
	value = 1
	for range updates {
		value = next(value)
		if at := int(value) & (size - 1); table.Owner(at) == me {
			*table.At(at).Local() ^= value
		}
	}
	for i, word := range table.Owned() {
		if *word != uint64(i) {
			return fmt.Errorf("word %d missed an update", i)
		}
	}
	pe.Barrier()
	if me == 0 {
		fmt.Printf("%d updates to %d words: %.4f GUP/s\nverified\n", updates, size, float64(updates)/1e9/elapsed.Seconds())
	}
	return nil
}

// next multiplies by x, among polynomials over GF(2) modulo x⁶⁴ + x² + x + 1.
func next(value uint64) uint64 { return value<<1 ^ value>>63*0b111 }

// nth returns xⁿ, so that a PE can start in the middle of the stream.
func nth(n int) uint64 {
	result := uint64(1)
	for power := uint64(0b10); n > 0; n, power = n/2, multiply(power, power) {
		if n%2 == 1 {
			result = multiply(result, power)
		}
	}
	return result
}

func multiply(a, b uint64) (product uint64) {
	for ; b != 0; a, b = next(a), b>>1 {
		product ^= b & 1 * a
	}
	return product
}
