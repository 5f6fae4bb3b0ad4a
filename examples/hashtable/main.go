// Hashtable counts keys in an open-addressing table that is spread over the PEs.
// Any PE inserts anywhere, with compare-and-swap and no lock.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/symheap"
)

func main() {
	pes := flag.Int("n", 4, "number of PEs")
	keys := flag.Int("keys", 1<<21, "number of distinct keys")
	flag.Parse()
	if *keys < 0 || *keys > 1<<40 {
		log.SetFlags(0)
		log.Fatal("hashtable: -keys must be from 0 to 2^40")
	}
	pgas.Main(func(pe *pgas.PE) error { return run(pe, *keys) }, pgas.PEs(*pes))
}

// slot is free while its key is 0.
type slot struct {
	key   uint64
	count int64
}

func keyOf(s *slot) *uint64  { return &s.key }
func countOf(s *slot) *int64 { return &s.count }

type table struct{ slots *dist.Array[slot] }

func newTable(pe *pgas.PE, capacity int) table { return table{dist.NewArray[slot](pe, capacity+1)} }

// probes yields the slots where a key may be, from its hash on.
func (t table) probes(key uint64) func(yield func(pgas.Var[slot]) bool) {
	hash := key * 0x9e3779b97f4a7c15
	first := int((hash ^ hash>>32) % uint64(t.slots.Len()))
	return func(yield func(pgas.Var[slot]) bool) {
		for i := range t.slots.Len() {
			if !yield(t.slots.At((first + i) % t.slots.Len())) {
				return
			}
		}
	}
}

// add adds n to the count of a key, which must not be 0.
func (t table) add(key uint64, n int64) error {
	for s := range t.probes(key) {
		if holder, claimed := atomics.CompareSwap(symheap.Field(s, keyOf), 0, key); claimed || holder == key {
			atomics.Add(symheap.Field(s, countOf), n)
			return nil
		}
	}
	return errors.New("the table is full")
}

// count returns the count of a key, once a barrier has followed the last add.
func (t table) count(key uint64) int64 {
	for s := range t.probes(key) {
		if found := s.Get(); found.key == key || found.key == 0 {
			return found.count
		}
	}
	return 0
}

func run(pe *pgas.PE, keys int) error {
	t, me, pes := newTable(pe, 2*keys), pe.Rank(), pe.Size()

	// Key k is added by PE k mod n, and again by the PE before, at about the same time.
	start := time.Now()
	for first := 0; first <= keys; first += pes {
		for _, k := range [2]int{first + me, first + (me+1)%pes} {
			if k < 1 || k > keys {
				continue
			}
			if err := t.add(uint64(k), int64(k)); err != nil {
				return err
			}
		}
	}
	pe.Barrier()
	elapsed := time.Since(start)

	for k := me + 1; k <= keys; k += pes {
		if got, absent := t.count(uint64(k)), t.count(uint64(keys+k)); got != int64(2*k) || absent != 0 {
			return fmt.Errorf("key %d counts %d and should count %d; key %d counts %d and was never added", k, got, 2*k, keys+k, absent)
		}
	}
	occupied := 0
	for _, s := range t.slots.Local() {
		if s.key != 0 {
			occupied++
		}
	}
	occupied = collective.ReduceValue(pe.World(), collective.Sum, occupied)
	if occupied != keys {
		return fmt.Errorf("%d keys take %d slots", keys, occupied)
	}
	if me == 0 {
		fmt.Printf("%d keys, each added twice: %.1f million insertions/s\nverified\n", keys, float64(2*keys)/1e6/elapsed.Seconds())
	}
	return nil
}
