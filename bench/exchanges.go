package main

import (
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

// This file sets Gather, Scatter and ScatterAdd beside the same exchange written by hand with
// AllToAllV, on a table in blocks of tableSize. The hand-written one keeps all its buffers.

// byOwner is the first half of a counting sort of indices by their owner.
type byOwner struct{ counts, next []int }

func newByOwner(f *fixture) byOwner { return byOwner{make([]int, f.n), make([]int, f.n)} }

func (b byOwner) count(indices []int) {
	clear(b.counts)
	for _, i := range indices {
		b.counts[i/tableSize]++
	}
	start := 0
	for pe, count := range b.counts {
		b.next[pe], start = start, start+count
	}
}

// place returns where the next element with that index belongs.
func (b byOwner) place(i int) int {
	b.next[i/tableSize]++
	return b.next[i/tableSize] - 1
}

func gatherByExchange(f *fixture) loop {
	table, sorter := symmetric[int](f, tableSize).Local(), newByOwner(f)
	for i := range table {
		table[i] = f.me*tableSize + i
	}
	var wanted, places, asked, got, received []int
	return getLoop(f, func(dst, indices []int) {
		if wanted == nil {
			wanted, places = make([]int, len(indices)), make([]int, len(indices))
		}
		sorter.count(indices)
		for k, i := range indices {
			places[k] = sorter.place(i)
			wanted[places[k]] = i % tableSize
		}
		asked, received = collective.AllToAllV(f.world, asked, wanted, sorter.counts)
		for k, offset := range asked {
			asked[k] = table[offset]
		}
		got, _ = collective.AllToAllV(f.world, got, asked, received)
		for k, place := range places {
			dst[k] = got[place]
		}
	})
}

type writeMode bool

const assigning, adding writeMode = false, true

// writeLoop times write, which puts or adds 1 at each index, and completes that on all PEs.
func writeLoop(f *fixture, mode writeMode, own []int, write func(ones, indices []int)) loop {
	indices, done := randomIndices(f, 1<<16), 0
	ones := make([]int, len(indices))
	fill(ones, 1)
	return loop{
		ops: len(indices),
		run: func(runs int) {
			for range runs {
				write(ones, indices)
			}
			done += runs
		},
		check: func() error {
			want := make([]int, tableSize)
			all := collective.Collect(f.world, nil, indices)
			for _, i := range all {
				if i/tableSize == f.me && mode == adding {
					want[i%tableSize] += done
				} else if i/tableSize == f.me {
					want[i%tableSize] = 1
				}
			}
			for i := range want {
				want[i] -= own[i]
			}
			return expect("the error in the table", 0, want...)
		},
	}
}

func writeToArray(mode writeMode, write func(table *dist.Array[int], src, indices []int)) func(*fixture) loop {
	return func(f *fixture) loop {
		table := dist.NewArray[int](f.PE, f.n*tableSize)
		f.cleanups = append(f.cleanups, table.Free)
		return writeLoop(f, mode, table.Local(), func(ones, indices []int) {
			write(table, ones, indices)
			f.Barrier()
		})
	}
}

func writeByExchange(mode writeMode) func(*fixture) loop {
	return func(f *fixture) loop {
		type update struct{ offset, value int }
		var sent, received []update
		table, sorter := symmetric[int](f, tableSize).Local(), newByOwner(f)
		return writeLoop(f, mode, table, func(values, indices []int) {
			if sent == nil {
				sent = make([]update, len(indices))
			}
			sorter.count(indices)
			for k, i := range indices {
				sent[sorter.place(i)] = update{i % tableSize, values[k]}
			}
			received, _ = collective.AllToAllV(f.world, received, sent, sorter.counts)
			for _, u := range received {
				if mode == adding {
					table[u.offset] += u.value
				} else {
					table[u.offset] = u.value
				}
			}
		})
	}
}
