package main

import (
	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/wait"
)

// window is how many operations a rate workload has under way at once.
const window = 64

// onFirst makes a loop that only PE 0 runs.
func onFirst(f *fixture, run func(runs int)) func(int) {
	if f.me != 0 {
		return func(int) {}
	}
	return run
}

// A word workload sets its target PE once, as a loop with one target would. Its
// retargeted form, the "/reaimed" row, calls On every time, as C names its PE. The
// loops are functions, since a closure would keep their variables in memory.
type wordLoop func(word pgas.Var[int], pe, runs int) (sum int)

//go:noinline
func puts(word pgas.Var[int], pe, runs int) int {
	remote := word.On(pe)
	for i := range runs {
		remote.Put(i)
	}
	return 0
}

//go:noinline
func retargetedPuts(word pgas.Var[int], pe, runs int) int {
	for i := range runs {
		word.On(pe).Put(i)
	}
	return 0
}

//go:noinline
func gets(word pgas.Var[int], pe, runs int) (sum int) {
	remote := word.On(pe)
	for range runs {
		sum += remote.Get()
	}
	return sum
}

//go:noinline
func retargetedGets(word pgas.Var[int], pe, runs int) (sum int) {
	for range runs {
		sum += word.On(pe).Get()
	}
	return sum
}

//go:noinline
func fetchAdds(word pgas.Var[int], pe, runs int) (sum int) {
	for range runs {
		sum += atomics.FetchAdd(word.On(pe), 1)
	}
	return sum
}

func putWord(each wordLoop) func(*fixture) loop {
	return func(f *fixture) loop {
		word, last := symmetric[int](f, 1).At(0), 0
		return loop{
			run: onFirst(f, func(runs int) {
				each(word, f.next, runs)
				last = runs - 1
			}),
			check: func() error {
				return expect("the word", collective.BroadcastValue(f.world, last, 0), word.On(1%f.n).Get())
			},
		}
	}
}

func getWord(each wordLoop) func(*fixture) loop {
	return func(f *fixture) loop {
		word, missing := symmetric[int](f, 1).At(0), 0
		word.Put(f.me + 1)
		return loop{
			run:   onFirst(f, func(runs int) { missing += runs*(f.next+1) - each(word, f.next, runs) }),
			check: func() error { return expect("the error in the sum", 0, missing) },
		}
	}
}

func fetchAdd(f *fixture) loop {
	word, sum, count := symmetric[int](f, 1).At(0), 0, 0
	return loop{
		run: onFirst(f, func(runs int) {
			sum += fetchAdds(word, f.next, runs)
			count += runs
		}),
		check: func() error { return expect("the sum of the old values", count*(count-1)/2, sum) },
	}
}

func put(perQuiet int) func(*fixture) loop {
	return func(f *fixture) loop {
		remote, local := symmetric[byte](f, f.bytes), buffer(f, private, f.bytes, byte(1))
		fill(remote.Local(), 2)
		return loop{
			ops: perQuiet,
			run: onFirst(f, func(runs int) {
				for range runs {
					for range perQuiet {
						remote.On(f.next).Put(local)
					}
					f.Quiet()
				}
			}),
			check: func() error {
				target := make([]byte, remote.Len())
				remote.On(1 % f.n).Get(target)
				return expect("the target", 1, target...)
			},
		}
	}
}

func get(perQuiet int) func(*fixture) loop {
	return func(f *fixture) loop {
		remote, local := symmetric[byte](f, f.bytes), buffer(f, private, f.bytes, byte(min(f.me, 1)))
		fill(remote.Local(), 1)
		return loop{
			ops: perQuiet,
			run: onFirst(f, func(runs int) {
				for range runs {
					for range perQuiet {
						remote.On(f.next).GetNBI(local)
					}
					f.Quiet()
				}
			}),
			check: func() error { return expect("the buffer", 1, local...) },
		}
	}
}

// signalPingPong has PEs 0 and 1 take turns to send a burst of puts with signals.
func signalPingPong(burst int) func(*fixture) loop {
	return func(f *fixture) loop {
		inbox, signal := symmetric[byte](f, f.bytes), symmetric[uint64](f, 1).At(0)
		local, partner, expected := buffer(f, private, f.bytes, byte(1)), f.partner(), uint64(0)
		if partner < 0 {
			return idle
		}
		send := func() {
			for range burst {
				inbox.On(partner).PutSignalAdd(local, signal, 1)
			}
		}
		return loop{
			ops: min(f.n, 2) * burst,
			run: func(runs int) {
				for range runs {
					if f.me == 0 {
						send()
					}
					expected += uint64(burst)
					wait.Until(signal, wait.EQ, expected)
					if f.me == 1 {
						send()
					}
				}
			},
			check: func() error { return expect("the inbox", 1, inbox.Local()...) },
		}
	}
}

// partner returns the other of the first two PEs, or -1 on any later one.
func (f *fixture) partner() int {
	if f.me > 1 {
		return -1
	}
	return (1 - f.me) % f.n
}

var idle = loop{run: func(int) {}, check: func() error { return nil }}

func randomXor(f *fixture) loop { return randomXorIn(f, 1<<20) }

// randomXorIn takes the words on each PE, a power of two. They start as an even number of ones, whose xor is 0.
func randomXorIn(f *fixture, size int) loop {
	table, state, sent := symmetric[uint64](f, size), uint64(88172645463325252+f.me), uint64(0)
	fill(table.Local(), 1)
	return loop{
		run: func(runs int) {
			seed, all, pes, mask := state, sent, uint64(f.n), uint64(size-1)
			for range runs {
				seed ^= seed << 13
				seed ^= seed >> 7
				seed ^= seed << 17
				atomics.Xor(table.At(int(seed&mask)).On(int(seed>>32%pes)), seed)
				all ^= seed
			}
			state, sent = seed, all
		},
		check: func() error {
			for _, word := range table.Local() {
				sent ^= word
			}
			return expect("the xor of tables and updates", 0, collective.ReduceValue(f.world, collective.Xor, sent))
		},
	}
}

// contendedAdd has all PEs add to one word, and wait for each result.
func contendedAdd[T uint32 | uint64](f *fixture) loop {
	return countedAdds(f, 1, func(words pgas.Array[T], _ int) { atomics.FetchAdd(words.At(0).On(0), 1) })
}

// spreadAdd has each PE add to a window of its neighbour's words.
func spreadAdd[T uint32 | uint64](f *fixture) loop {
	return countedAdds(f, window, func(words pgas.Array[T], i int) { atomics.Add(words.At(i).On(f.next), 1) })
}

func countedAdds[T uint32 | uint64](f *fixture, ops int, add func(words pgas.Array[T], i int)) loop {
	words, missing := symmetric[T](f, ops), T(0)
	return loop{
		ops: ops,
		run: func(runs int) {
			for range runs {
				for i := range ops {
					add(words, i)
				}
			}
			missing += T(runs * ops)
		},
		check: func() error {
			for _, word := range words.Local() {
				missing -= word
			}
			return expect("the count of lost additions", 0, collective.ReduceValue(f.world, collective.Sum, missing))
		},
	}
}
