package wait_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

func comparisons[T wait.Ordered](t *testing.T, pe *pgas.PE, values ...T) {
	v := pgas.New[T](pe)
	for _, a := range values {
		v.Put(a)
		for _, b := range values {
			for cmp, want := range map[wait.Cmp]bool{wait.EQ: a == b, wait.NE: a != b, wait.LT: a < b, wait.LE: a <= b, wait.GT: a > b, wait.GE: a >= b} {
				if wait.Test(v, cmp, b) != want {
					t.Fatalf("%T: %v %v %v is not %t", a, a, cmp, b, want)
				}
				if want {
					wait.Until(v, cmp, b)
				}
			}
		}
	}
}

func TestComparisons(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		comparisons[int8](t, pe, -128, 0, 127)
		comparisons[uint16](t, pe, 0, 1, 1<<15)
		comparisons[int32](t, pe, -1, 0, 1)
		comparisons[uint64](t, pe, 0, 1<<32, 1<<63)
		comparisons(t, pe, math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0, 1)
		comparisons(t, pe, float32(math.NaN()), -1, 1)
	}, 1)
}

func TestStoreThroughDirectEndsWaits(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("a plain store went unnoticed")()
		words, name, woken := pgas.Make[int](pe, 1), pgas.New[[5]byte](pe), pgas.New[int](pe).On(0)
		if pe.Rank() == 0 {
			time.Sleep(100 * time.Millisecond) // the others are to be asleep
			for peer := range pe.Size() {
				if direct, ok := words.On(peer).Direct(); ok {
					direct[0] = 42
				} else {
					words.On(peer).At(0).Put(42)
				}
				name.On(peer).Put([5]byte([]byte("hello")))
			}
		}
		testkit.Equal(t, "Until", wait.Until(words.At(0), wait.GT, 0), 42)
		wait.UntilFunc(name, func(b [5]byte) bool { return string(b[:]) == "hello" })
		atomics.Add(woken, 1)
		wait.Poll(func() bool { return atomics.Load(woken) == pe.Size() })
	})
}

func TestContextAndMisuse(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		a := pgas.Make[int](pe, 2)
		v := a.At(0)
		v.Put(3)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer cancel()
		got, err := wait.UntilContext(ctx, v, wait.EQ, 4)
		testkit.Equal(t, "gave up with the last value", got == 3 && errors.Is(err, context.DeadlineExceeded), true)
		_, err = wait.UntilContext(ctx, v, wait.EQ, 3)
		testkit.Must(t, err)

		_, next := testkit.Neighbours(pe)
		testkit.Panics(t, func() { wait.Until(v.On(next), wait.EQ, 3) }, "wait: Until", "aimed at PE")
		testkit.Panics(t, func() { wait.NewSet(a.On(next), wait.EQ, 3) }, "wait: NewSet", "aimed at PE")
		testkit.Panics(t, func() { wait.Test(v, 6, 3) }, "Cmp(6)")
		testkit.Panics(t, func() { wait.NewSetValues(a, wait.EQ, []int{1}) }, "1 values", "2")
		testkit.Panics(t, func() { wait.NewSet(a, wait.EQ, 0).Skip(make([]bool, 3)) }, "mask of 3", "2")
		testkit.Panics(t, func() { wait.Set[int]{}.All() }, "zero handle")
	}, 2)
}

func TestSetsThatAreEmptyOrUnmet(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		a, mask := pgas.Make[int](pe, 3), []bool{true, true, true}
		for _, empty := range []wait.Set[int]{wait.NewSet(a.Slice(0, 0), wait.EQ, 1), wait.NewSet(a, wait.EQ, 1).Skip(mask)} {
			empty.All()
			testkit.Equal(t, "empty set", []any{empty.TestAll(), empty.Any(), empty.TestAny(), len(empty.Some(nil)), len(empty.TestSome(nil))}, []any{true, -1, -1, 0, 0})
		}
		unmet := wait.NewSet(a, wait.EQ, 1)
		testkit.Equal(t, "unmet set", []any{unmet.TestAll(), unmet.TestAny(), len(unmet.TestSome(nil))}, []any{false, -1, 0})

		a.Put([]int{1, 2, 3})
		buf := make([]int, 3)
		some := wait.NewSetValues(a, wait.GE, []int{1, 3, 3}).Some(buf)
		testkit.Equal(t, "Some, in buf", []any{some, &some[0] == &buf[0], mask}, []any{[]int{0, 2}, true, []bool{true, true, true}})
	}, 1)
}

func TestSetsBlock(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		flags := pgas.Make[int](pe, pe.Size())
		for round := 1; round <= 3; round++ {
			time.Sleep(time.Duration(pe.Rank()) * time.Millisecond)
			for peer := range pe.Size() {
				flags.On(peer).At(pe.Rank()).Put(round)
			}
			pe.Fence()
			done := make([]bool, pe.Size())
			for left := pe.Size(); left > 0; {
				set := wait.NewSet(flags, wait.GE, round).Skip(done)
				var met []int
				switch round {
				case 1:
					met = []int{set.Any()}
				case 2:
					met = set.Some(nil)
				default:
					set.All()
					met = set.TestSome(nil)
					testkit.Equal(t, "met after All", len(met), pe.Size())
				}
				for _, i := range met {
					testkit.Equal(t, "new and met", !done[i] && flags.Local()[i] >= round, true)
					done[i], left = true, left-1
				}
			}
		}
	})
}

func TestAnyIsFairAcrossFreshSets(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		a, b := pgas.Make[int](pe, 4), pgas.Make[int](pe, 1000)
		b.Put([]int{1, 1, 1, 1})
		seen := map[[2]int]bool{}
		for range 500 { // an index is missed with a chance of 1 in 10⁶¹
			seen[[2]int{0, wait.NewSet(a, wait.EQ, 0).Any()}] = true
			seen[[2]int{1, wait.NewSet(b, wait.EQ, 1).TestAny()}] = true
		}
		testkit.Equal(t, "indices reported", len(seen), 8)
	}, 1)
}

func TestLongWaitsIdle(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		v, started := pgas.New[int](pe), pgas.New[int](pe).On(0)
		idlesIn := func(call func()) {
			testkit.Idles(t, func() {
				atomics.Add(started, 1)
				call()
			})
		}
		switch pe.Rank() {
		case 0:
			// A wait costs most at its start, so a PE that came late must still get a long one.
			wait.Until(started, wait.EQ, pe.Size()-1)
			time.Sleep(2 * time.Second)
			v.On(1).Put(1)
			pe.Barrier()
		case 1:
			idlesIn(func() { wait.Until(v, wait.EQ, 1) })
			pe.Barrier()
		default:
			idlesIn(pe.Barrier)
		}
	}, 3)
}

func TestWaitersStallNothingAndShareAThread(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("waiters stalled the process")()
		runtime.GOMAXPROCS(1)
		flags, started := make([]pgas.Var[int], 300), pgas.New[int](pe)
		for i := range flags {
			flags[i] = pgas.New[int](pe)
		}
		threads := pprof.Lookup("threadcreate").Count()
		var waiters sync.WaitGroup
		for _, flag := range flags {
			waiters.Go(func() {
				atomics.Add(started, 1)
				wait.Until(flag, wait.EQ, 1)
			})
		}
		wait.Until(started, wait.EQ, len(flags))
		for range 5 {
			time.Sleep(10 * time.Millisecond)
			runtime.GC()
		}
		for _, flag := range flags {
			flag.Put(1)
		}
		waiters.Wait()
		if more := pprof.Lookup("threadcreate").Count() - threads; more > 10 && testkit.Tuned {
			t.Fatalf("%d waiters took %d more threads", len(flags), more)
		}
	}, 1)
}
