// Sort is a bucket sort of uniformly random integers, in the manner of the ISx
// benchmark. Each PE owns a range of values. It reserves room in the other PEs'
// buckets with fetch-add, puts its keys there, and sorts what it was given.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

func main() {
	pes := flag.Int("n", 4, "number of PEs")
	keys := flag.Int("keys", 1<<25, "number of keys, on all PEs together")
	flag.Parse()
	if *keys < 0 {
		log.SetFlags(0)
		log.Fatal("sort: -keys must not be negative")
	}
	pgas.Main(func(pe *pgas.PE) error { return run(pe, *keys) }, pgas.PEs(*pes))
}

// bucketWidth is how many values each PE owns.
const bucketWidth = 1 << 16

func run(pe *pgas.PE, total int) error {
	random := rand.New(rand.NewPCG(1, uint64(pe.Rank())))
	keys := make([]uint32, (total+pe.Size()-1-pe.Rank())/pe.Size())
	for i := range keys {
		keys[i] = random.Uint32N(uint32(pe.Size()) * bucketWidth)
	}

	pe.Barrier()
	start := time.Now()
	sorted := exchange(pe, keys)
	countingSort(sorted)
	pe.Barrier()
	elapsed := time.Since(start)

	if err := verify(pe, keys, sorted); err != nil {
		return err
	}
	if pe.Rank() == 0 {
		fmt.Printf("%d keys: %.1f million keys/s\nverified\n", total, float64(total)/1e6/elapsed.Seconds())
	}
	return nil
}

// exchange sends each key to its owner, and returns the keys that came.
func exchange(pe *pgas.PE, keys []uint32) []uint32 {
	counts := make([]int, pe.Size())
	for _, key := range keys {
		counts[key/bucketWidth]++
	}
	outgoing := make([][]uint32, pe.Size())
	for owner, count := range counts {
		outgoing[owner] = make([]uint32, 0, count)
	}
	for _, key := range keys {
		outgoing[key/bucketWidth] = append(outgoing[key/bucketWidth], key)
	}

	collective.Reduce(pe.World(), collective.Sum, counts, counts)
	bucket, used := pgas.Make[uint32](pe, slices.Max(counts)), pgas.New[int](pe)
	for i := range pe.Size() {
		owner := (pe.Rank() + i) % pe.Size() // so that not all start at PE 0
		at := atomics.FetchAdd(used.On(owner), len(outgoing[owner]))
		bucket.On(owner).Slice(at, bucket.Len()).Put(outgoing[owner])
	}
	pe.Barrier()
	return bucket.Local()[:used.Get()]
}

// countingSort sorts keys that all belong to one bucket.
func countingSort(keys []uint32) {
	if len(keys) == 0 {
		return
	}
	counts, least := make([]int, bucketWidth), keys[0]/bucketWidth*bucketWidth
	for _, key := range keys {
		counts[key-least]++
	}
	keys = keys[:0]
	for offset, count := range counts {
		for range count {
			keys = append(keys, least+uint32(offset))
		}
	}
}

// verify checks the order, and by a sum of hashes that no key was lost or changed.
func verify(pe *pgas.PE, before, after []uint32) error {
	me := uint32(pe.Rank())
	if !slices.IsSorted(after) || len(after) > 0 && (after[0]/bucketWidth != me || after[len(after)-1]/bucketWidth != me) {
		return fmt.Errorf("the %d keys of bucket %d are out of order", len(after), me)
	}
	if collective.ReduceValue(pe.World(), collective.Sum, checksum(before)-checksum(after)) != 0 {
		return fmt.Errorf("the sorted keys are not the ones that were drawn")
	}
	return nil
}

func checksum(keys []uint32) (sum uint64) {
	for _, key := range keys {
		hash := (uint64(key) + 1) * 0x9e3779b97f4a7c15
		sum += hash ^ hash>>29
	}
	return sum
}
