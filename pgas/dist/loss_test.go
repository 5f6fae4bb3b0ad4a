package dist_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pario"
)

func TestCollectivesRefuseUndrainedItems(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		world, dir, handled := pe.World(), testkit.SharedDir(t, pe), 0
		other, err := world.Split(0, 0)
		testkit.Must(t, err)
		counts, box := dist.NewMap[int](world, add), dist.NewMailbox(world, func(int, int) { handled++ })
		for _, container := range []string{"Map[int, int]", "Mailbox[int]"} {
			if container == "Mailbox[int]" {
				box.Send(0, 1)
			} else {
				counts.Put(7, 1)
			}
			for _, call := range []func(){
				pe.Barrier,
				world.Sync,
				func() { pgas.New[int](pe) },
				func() { _, _ = world.Split(0, 0) },
				func() { sum(world, 1) },
				func() { collective.Broadcast(world, []int{0}, 0) },
				func() { collective.CollectValue(world, "") },
				func() { dist.NewMap[int](world, add) },
				func() { _, _ = pario.Create[byte](world, dir+"/file") },
			} {
				testkit.Panics(t, call, container, "call dist.Drain before")
			}
			other.Barrier() // another team's collectives are free to run
			dist.Drain(world)
			pe.Barrier()
		}
		counts.Put(7, 1)
		testkit.Equal(t, "Lookup, which drains", counts.Lookup([]int{7})[7], 2*pe.Size())
		testkit.Equal(t, "handled", sum(world, handled), pe.Size())
	}, 1, 3)
}

// fragile is a number that cannot be decoded if it is bad.
type fragile struct{ text *string }

func (f fragile) MarshalBinary() ([]byte, error) { return []byte(*f.text), nil }

func (f *fragile) UnmarshalBinary(data []byte) error {
	text := string(data)
	f.text = &text
	switch n := number(text); {
	case isBad(n) && n%2 == 0:
		return errors.New("a bad item")
	case isBad(n):
		panic("a bad item")
	}
	return nil
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // Itoa made it
	return n
}

// isBad picks two items in a row, and some that start or end a batch.
func isBad(n int) bool { return n%100 == 3 || n%100 == 4 || n%100 == 99 }

// survives reports whether f returned, and not panicked.
func survives(f func()) (ok bool) {
	defer func() { ok = recover() == nil }()
	f()
	return
}

// losesOnlyBadItems has every PE send numbers to all, in enough batches that handlers
// panic in Send as well as in Drain.
func losesOnlyBadItems[T any](t *testing.T, pe *pgas.PE, items int, wrap func(int) T, unwrap func(T) int) {
	t.Helper()
	got := make([][]int, pe.Size())
	m := dist.NewMailbox(pe.World(), func(from int, item T) {
		if isBad(unwrap(item)) {
			panic("a bad item")
		}
		got[from] = append(got[from], unwrap(item))
	})
	var want []int
	panics := 0
	for n := range items {
		for to := range pe.Size() {
			if !survives(func() { m.Send(to, wrap(n)) }) {
				panics++
			}
		}
		if !isBad(n) {
			want = append(want, n)
		}
	}
	for !survives(func() { dist.Drain(pe.World()) }) {
		panics++
		testkit.Equal(t, "a barrier in place of the next Drain is refused", survives(pe.Barrier), false)
	}
	testkit.Equal(t, "items", got, slices.Repeat([][]int{want}, pe.Size()))
	testkit.Equal(t, "panics", panics, (items-len(want))*pe.Size())
}

func TestPanicLosesOnlyItsItem(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		same := func(n int) int { return n }
		losesOnlyBadItems(t, pe, 100, same, same)
		losesOnlyBadItems(t, pe, 1000, func(n int) [128]int { return [128]int{127: n} }, func(a [128]int) int { return a[127] })
		losesOnlyBadItems(t, pe, 5000, strconv.Itoa, number)
		losesOnlyBadItems(t, pe, 6, func(n int) []int { return slices.Repeat([]int{n}, 10000) }, func(s []int) int { return s[9999] })
		losesOnlyBadItems(t, pe, 5000, func(n int) fragile { return fragile{new(strconv.Itoa(n))} }, func(f fragile) int { return number(*f.text) })
	}, 1, 3)
}
