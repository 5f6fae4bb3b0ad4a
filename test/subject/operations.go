package main

import (
	"log"
	"slices"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/wait"
)

// exercise checks each kind of operation once, on a fresh heap. Its lengths grow with the
// round, from one element to over a mebibyte.
func exercise(pe *pgas.PE, round int) {
	me, n, world := pe.Rank(), pe.Size(), pe.World()
	next, previous, length := (me+1)%n, (me+n-1)%n, 1<<min(round, 17)+round
	expect := func(what string, want int, got ...int) {
		if i := slices.IndexFunc(got, func(x int) bool { return x != want }); i >= 0 {
			log.Fatalf("PE %d, round %d: %s gave %d at %d, want %d", me, round, what, got[i], i, want)
		}
	}
	own, got := slices.Repeat([]int{me + 1}, length), make([]int, length)

	array, signal, counter := pgas.Make[int](pe, length), pgas.New[uint64](pe), pgas.New[int](pe).On(n-1)
	array.On(next).Get(got)
	expect("a get from a new array", 0, got...)
	pe.Barrier()
	array.On(next).PutSignalAdd(own, signal, 1)
	wait.Until(signal, wait.EQ, 1)
	expect("a put with a signal", previous+1, array.Local()...)
	pe.Barrier()
	array.On(previous).PutNBI(own)
	pe.Barrier()
	array.On(previous).GetNBI(got)
	pe.Quiet()
	expect("a put and a get that do not block", me+1, got...)

	lock := pgas.NewLock(pe)
	lock.Lock()
	counter.Put(counter.Get() + 1)
	lock.Unlock()
	pe.Barrier()
	atomics.Add(counter, 1)
	atomics.FetchAdd(counter, 1)
	pe.Barrier()
	expect("a lock and atomics", 3*n, counter.Get())

	collective.Reduce(world, collective.Sum, got, own)
	expect("a reduction", n*(n+1)/2, got...)
	half, err := world.Split(me/2, 0)
	must(err)
	copy(got, own)
	collective.Broadcast(half, got, 0)
	expect("a broadcast in a team", me/2*2+1, got...)

	sending := msg.Isend(world, own, next, round)
	_, err = msg.Recv(world, got, previous, round)
	must(err)
	_, err = sending.Wait()
	must(err)
	expect("a message", previous+1, got...)
}
