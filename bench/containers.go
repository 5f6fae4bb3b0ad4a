package main

import (
	"hash/maphash"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

// containers times package dist, each row beside the plain way of doing the same.
// The time is for one element, item or word on each PE.
func containers() []workload {
	row := func(name string, setUp func(*fixture) loop) workload {
		return workload{name: name, bytes: 8, runs: 1000, setUp: setUp}
	}
	return []workload{
		row("array_get/by_hand", getByHand),
		row("array_get", getFromArray(getEach)),
		row("array_get/cyclic", getFromArray(getEach, dist.Cyclic(1))),
		row("array_gather", getFromArray((*dist.Array[int]).Gather)),
		row("array_gather/cyclic", getFromArray((*dist.Array[int]).Gather, dist.Cyclic(1))),
		row("array_gather/alltoallv", gatherByExchange),
		row("array_scatter", writeToArray(assigning, (*dist.Array[int]).Scatter)),
		row("array_scatter/alltoallv", writeByExchange(assigning)),
		row("array_scatter_add", writeToArray(adding, dist.ScatterAdd[int])),
		row("array_scatter_add/alltoallv", writeByExchange(adding)),
		row("histogram/atomics", histogramByAtomics),
		row("histogram/mailbox", histogramByMailbox),
		row("chain/mailbox", chainByMailbox),
		row("wordcount/goroutines", countByGoroutines),
		row("wordcount/map", countByMap),
	}
}

// tableSize is the elements on each PE, which together outgrow the level-2 caches.
const tableSize = 1 << 20

func randomIndices(f *fixture, count int) []int {
	if f.quick {
		count = 1 << 10
	}
	random, indices := rand.New(rand.NewPCG(1, uint64(f.me))), make([]int, count)
	for k := range indices {
		indices[k] = random.IntN(f.n * tableSize)
	}
	return indices
}

// getLoop times get on a table whose element i holds i.
func getLoop(f *fixture, get func(dst, indices []int)) loop {
	indices := randomIndices(f, 1<<16)
	dst := make([]int, len(indices))
	return loop{
		ops: len(indices),
		run: func(runs int) {
			for range runs {
				get(dst, indices)
			}
		},
		check: func() error {
			for k, i := range indices {
				dst[k] -= i
			}
			return expect("an element less its index", 0, dst...)
		},
	}
}

func getByHand(f *fixture) loop {
	table := symmetric[int](f, tableSize)
	for i := range table.Local() {
		table.Local()[i] = i*f.n + f.me
	}
	return getLoop(f, func(dst, indices []int) { getEachByHand(table, f.n, dst, indices) })
}

//go:noinline
func getEachByHand(table pgas.Array[int], n int, dst, indices []int) {
	for k, i := range indices {
		dst[k] = table.On(i % n).At(i / n).Get()
	}
}

//go:noinline
func getEach(table *dist.Array[int], dst, indices []int) {
	for k, i := range indices {
		dst[k] = table.At(i).Get()
	}
}

func getFromArray(get func(table *dist.Array[int], dst, indices []int), opts ...dist.ArrayOption) func(*fixture) loop {
	return func(f *fixture) loop {
		table := dist.NewArray[int](f.PE, f.n*tableSize, opts...)
		f.cleanups = append(f.cleanups, table.Free)
		for i, element := range table.Owned() {
			*element = i
		}
		return getLoop(f, func(dst, indices []int) { get(table, dst, indices) })
	}
}

// histogramLoop times count, which adds 1 to bucket i/n of PE i%n for each index i.
func histogramLoop(f *fixture, buckets []int, count func(indices []int)) loop {
	indices, counted := randomIndices(f, 1<<20), 0
	return loop{
		ops: len(indices),
		run: func(runs int) {
			for range runs {
				count(indices)
			}
			counted += runs * len(indices)
		},
		check: func() error {
			sum := 0
			for _, n := range buckets {
				sum += n
			}
			return expect("the histogram's sum", counted*f.n, collective.ReduceValue(f.world, collective.Sum, sum))
		},
	}
}

func histogramByAtomics(f *fixture) loop {
	buckets, n := symmetric[int](f, tableSize), f.n
	return histogramLoop(f, buckets.Local(), func(indices []int) {
		for _, i := range indices {
			atomics.Add(buckets.On(i%n).At(i/n), 1)
		}
		f.Barrier()
	})
}

func histogramByMailbox(f *fixture) loop {
	buckets, n := symmetric[int](f, tableSize).Local(), f.n
	mailbox := dist.NewMailbox(f.world, func(_, bucket int) { buckets[bucket]++ })
	f.cleanups = append(f.cleanups, mailbox.Free)
	return histogramLoop(f, buckets, func(indices []int) {
		for _, i := range indices {
			mailbox.Send(i%n, i/n)
		}
		dist.Drain(f.world)
	})
}

// textPart returns one PE's share of 100 MB of text. As in English, word frequencies
// follow Zipf's law, and frequent words are short.
func textPart(f *fixture, part int) (text string, words int) {
	size, vocabulary := 100_000_000/f.n, make([]string, 100_000)
	if f.quick {
		size, vocabulary = 10_000, vocabulary[:1000]
	}
	for rank := range vocabulary {
		var word []byte
		for digits := 20*rank + 30; digits > 0; digits /= 10 {
			word = append(word, "etaoinshrd"[digits%10])
		}
		vocabulary[rank] = string(word) + " "
	}
	var b strings.Builder
	zipf := rand.NewZipf(rand.New(rand.NewPCG(2, uint64(part))), 1.05, 2, uint64(len(vocabulary)-1))
	for ; b.Len() < size; words++ {
		b.WriteString(vocabulary[zipf.Uint64()])
	}
	return b.String(), words
}

func sumOfCounts(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

func countByMap(f *fixture) loop {
	text, words := textPart(f, f.me)
	counted := 0
	return loop{
		ops: words,
		run: func(runs int) {
			for range runs {
				counts := dist.NewMap[string](f.world, func(a, b int) int { return a + b })
				for word := range strings.FieldsSeq(text) {
					counts.Put(word, 1)
				}
				dist.Drain(f.world)
				counted = sumOfCounts(counts.Local())
				counts.Free()
			}
		},
		check: func() error {
			return expect("the count less the words", 0, collective.ReduceValue(f.world, collective.Sum, counted-words))
		},
	}
}

// countByGoroutines runs on PE 0 alone, with a goroutine and a core for each PE. No
// lock is taken: each counts in a map of its own, and then merges one shard of the keys.
func countByGoroutines(f *fixture) loop {
	if f.me != 0 {
		return idle
	}
	texts, words, counted := make([]string, f.n), make([]int, f.n), make([]int, f.n)
	for part := range texts {
		texts[part], words[part] = textPart(f, part)
	}
	procs := runtime.GOMAXPROCS(f.n)
	f.cleanups = append(f.cleanups, func() { runtime.GOMAXPROCS(procs) })
	inParallel := func(work func(i int)) {
		var workers sync.WaitGroup
		for i := range f.n {
			workers.Go(func() { work(i) })
		}
		workers.Wait()
	}
	seed, private := maphash.MakeSeed(), make([]map[string]int, f.n)
	count := func(part int) {
		counts := map[string]int{}
		for word := range strings.FieldsSeq(texts[part]) {
			counts[word]++
		}
		private[part] = counts
	}
	merge := func(shard int) {
		merged := map[string]int{}
		for _, counts := range private {
			for word, n := range counts {
				if maphash.String(seed, word)%uint64(f.n) == uint64(shard) {
					merged[word] += n
				}
			}
		}
		counted[shard] = sumOfCounts(merged)
	}
	return loop{
		ops: words[0],
		run: func(runs int) {
			for range runs {
				inParallel(count)
				inParallel(merge)
			}
		},
		check: func() error {
			missing := 0
			for i := range f.n {
				missing += words[i] - counted[i]
			}
			return expect("the words less the count", 0, missing)
		},
	}
}
