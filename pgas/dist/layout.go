package dist

import "github.com/goshmem/goshmem/internal/inline"

// layout is a block-cyclic distribution: runs of block elements are dealt to the
// PEs in turn. The block distribution is the case in which each gets at most one.
type layout struct{ n, block, pes int }

// locate returns the owner of element i, and the element's place in the owner's part.
// The two common distributions take one division, as the expression written out does.
func (l *layout) locate(i int) (pe, offset int) {
	inline.Inner(func() {
		if l.block == 1 {
			offset, pe = divMod(i, l.pes)
			return
		}
		pe, offset = divMod(i, l.block)
		if pe >= l.pes {
			var round int
			round, pe = divMod(pe, l.pes)
			offset += round * l.block
		}
	})
	return pe, offset
}

// divMod is for operands that are not negative, and so needs no test for -1.
func divMod(x, d int) (quotient, remainder int) {
	return int(uint(x) / uint(d)), int(uint(x) % uint(d))
}

// count returns how many elements a PE holds. None holds more than PE 0.
func (l *layout) count(pe int) int {
	runs := l.n / l.block
	count := runs / l.pes * l.block
	switch last := runs % l.pes; {
	case pe < last:
		count += l.block
	case pe == last:
		count += l.n % l.block
	}
	return count
}
