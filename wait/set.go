package wait

import (
	"fmt"
	"math/rand/v2"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/symheap"
)

// Set is a condition on each element of an array. It is a small value, cheap to
// build for a single call:
//
//	i := wait.NewSet(flags, wait.EQ, 1).Skip(done).Any()
type Set[T Ordered] struct {
	array  handle.Array[T]
	cmp    Cmp
	value  T
	values []T // if not nil, in place of value
	skip   []bool
}

// NewSet compares every element of a with x.
func NewSet[T Ordered](a symheap.Array[T], cmp Cmp, x T) Set[T] {
	s := newSet("wait: NewSet", a, cmp)
	s.value = x
	return s
}

// NewSetValues compares element i of a with xs[i].
func NewSetValues[T Ordered](a symheap.Array[T], cmp Cmp, xs []T) Set[T] {
	s := newSet("wait: NewSetValues", a, cmp)
	if len(xs) != a.Len() {
		panic(fmt.Sprintf("wait: NewSetValues: %d values for an array of %d", len(xs), a.Len()))
	}
	s.values = xs
	return s
}

func newSet[T Ordered](call string, a symheap.Array[T], cmp Cmp) Set[T] {
	handle.Array[T](a).First().Own(call)
	cmp.check(call)
	return Set[T]{array: handle.Array[T](a), cmp: cmp}
}

// Skip returns the set without the elements where mask is true. The mask is only
// read, and replaces any earlier one; nil skips nothing.
func (s Set[T]) Skip(mask []bool) Set[T] {
	if mask != nil && len(mask) != s.array.Len() {
		panic(fmt.Sprintf("wait: Skip: a mask of %d for an array of %d", len(mask), s.array.Len()))
	}
	s.skip = mask
	return s
}

// String describes the condition and not the elements, as in
// "Set(>= 1) on Array[int] of 4 on PE 0 (object 3), 1 skipped".
func (s Set[T]) String() string {
	return fmt.Sprintf("Set(%s) on %v, %d skipped", s.condition(), symheap.Array[T](s.array), s.array.Len()-s.size())
}

// All blocks until each element has met its condition.
func (s Set[T]) All() {
	next := 0
	s.block("wait.Set.All", func() bool {
		next = s.firstUnmet(next)
		return next == s.array.Len()
	})
}

// Any blocks until an element meets its condition, and returns its index. Where
// several do, each is as likely. An empty set gives -1.
func (s Set[T]) Any() int {
	index := -1
	s.block("wait.Set.Any", func() bool {
		index = s.TestAny()
		return index >= 0 || s.size() == 0
	})
	return index
}

// Some blocks until an element meets its condition, and returns the indices of
// all that do, in buf if they fit. An empty set gives none.
func (s Set[T]) Some(buf []int) []int {
	s.block("wait.Set.Some", func() bool {
		buf = s.TestSome(buf)
		return len(buf) > 0 || s.size() == 0
	})
	return buf
}

// TestAll reports whether all elements meet their conditions now.
func (s Set[T]) TestAll() bool {
	s.array.First().Addr(setCall)
	all := s.firstUnmet(0) == s.array.Len()
	handle.Acquire()
	return all
}

// TestAny is Any, except that it returns -1 in place of blocking.
func (s Set[T]) TestAny() int {
	s.array.First().Addr(setCall)
	// Reservoir sampling is fair without any memory of earlier calls, which a fresh Set lacks.
	index, met := -1, 0
	for i := range s.array.Len() {
		if !s.skips(i) && s.met(i) {
			met++
			if met == 1 || rand.IntN(met) == 0 {
				index = i
			}
		}
	}
	handle.Acquire()
	return index
}

// TestSome is Some, except that it returns no indices in place of blocking.
func (s Set[T]) TestSome(buf []int) []int {
	s.array.First().Addr(setCall)
	buf = buf[:0]
	for i := range s.array.Len() {
		if !s.skips(i) && s.met(i) {
			buf = append(buf, i)
		}
	}
	handle.Acquire()
	return buf
}

const setCall = "wait: Set"

func (s *Set[T]) skips(i int) bool { return s.skip != nil && s.skip[i] }

func (s *Set[T]) met(i int) bool {
	x := s.value
	if s.values != nil {
		x = s.values[i]
	}
	return holds(s.array.First().Next(i).Load(setCall), s.cmp, x)
}

func (s *Set[T]) firstUnmet(i int) int {
	for i < s.array.Len() && (s.skips(i) || s.met(i)) {
		i++
	}
	return i
}

func (s *Set[T]) size() int {
	n := s.array.Len()
	for _, skipped := range s.skip {
		if skipped {
			n--
		}
	}
	return n
}

func (s *Set[T]) condition() string {
	if s.values != nil {
		return fmt.Sprintf("%v values", s.cmp)
	}
	return fmt.Sprintf("%v %v", s.cmp, s.value)
}

func (s *Set[T]) block(kind string, ready func() bool) {
	s.array.First().Addr(setCall)
	block(kind, s.array.First().Eventcount(), ready, func() string {
		return fmt.Sprintf("%s(%s), %d of %d hold", kind, s.condition(), len(s.TestSome(nil)), s.size())
	})
}
