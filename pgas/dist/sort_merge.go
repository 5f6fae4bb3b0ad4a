package dist

// merger is a stable merge sort. slices.SortStableFunc takes no memory, and pays for
// that with O(n log² n) moves.
type merger[T any] struct {
	cmp     func(a, b T) int
	scratch []T // only its capacity matters
}

const longestInsertionSort = 12

func (m *merger[T]) sort(s []T) {
	if len(s) > longestInsertionSort {
		m.sort(s[:len(s)/2])
		m.sort(s[len(s)/2:])
		m.merge(s, len(s)/2)
		return
	}
	for i := 1; i < len(s); i++ {
		item, at := s[i], i
		for ; at > 0 && m.cmp(item, s[at-1]) < 0; at-- {
			s[at] = s[at-1]
		}
		s[at] = item
	}
}

// mergeRuns sorts s, which consists of sorted runs of the given lengths.
func (m *merger[T]) mergeRuns(s []T, lengths []int) {
	if len(lengths) < 2 {
		return
	}
	half, middle := len(lengths)/2, 0
	for _, n := range lengths[:half] {
		middle += n
	}
	m.reserve(middle) // before the shorter merges, so that it is allocated once
	m.mergeRuns(s[:middle], lengths[:half])
	m.mergeRuns(s[middle:], lengths[half:])
	m.merge(s, middle)
}

func (m *merger[T]) reserve(n int) {
	if cap(m.scratch) < n {
		m.scratch = make([]T, n)
	}
}

// merge merges s[:middle] and s[middle:]. Of equal items, the former's go first.
func (m *merger[T]) merge(s []T, middle int) {
	cmp := m.cmp
	if middle == 0 || middle == len(s) || cmp(s[middle], s[middle-1]) >= 0 {
		return
	}
	left, right := append(m.scratch[:0], s[:middle]...), s[middle:]
	l, r := 0, 0
	for l < len(left) && r < len(right) {
		// Written so that it compiles to conditional moves: the outcome cannot be predicted.
		next, fromRight := left[l], 0
		other := right[r]
		if cmp(other, next) < 0 {
			next, fromRight = other, 1
		}
		s[l+r] = next
		l, r = l+1-fromRight, r+fromRight
	}
	copy(s[l+r:], left[l:])
}
