package alloc

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the property tests' seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// model has a flag for each granule.
type model []bool

func (m model) isFree(offset, size int) bool {
	return offset+size <= len(m)*Granule && !slices.Contains(m[offset/Granule:(offset+size)/Granule], true)
}

func (m model) set(b Block, used bool) {
	for i := b.Offset / Granule; i < b.End()/Granule; i++ {
		m[i] = used
	}
}

func (m model) largest() (size int) {
	run := 0
	for _, used := range m {
		if run += Granule; used {
			run = 0
		}
		size = max(size, run)
	}
	return size
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := make(model, 256)
		a, live := New(len(m)*Granule), []Block(nil)
		t.Repeat(map[string]func(*rapid.T){
			"alloc": func(t *rapid.T) {
				size, align := rapid.IntRange(0, 40*Granule).Draw(t, "size"), 1<<rapid.IntRange(0, 13).Draw(t, "align")
				block, ok := a.Alloc(size, align)
				if !ok {
					for offset := 0; offset < len(m)*Granule; offset += max(align, Granule) {
						if m.isFree(offset, RoundUp(max(size, 1), Granule)) {
							t.Fatalf("refused, though offset %d is free", offset)
						}
					}
					return
				}
				if block.Size < size || block.Offset%max(align, Granule) != 0 || !m.isFree(block.Offset, block.Size) {
					t.Fatalf("bad block %+v", block)
				}
				m.set(block, true)
				live = append(live, block)
			},
			"free": func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(live)-1).Draw(t, "block")
				a.Free(live[i])
				m.set(live[i], false)
				live = slices.Delete(live, i, i+1)
			},
			"": func(t *rapid.T) {
				if a.Largest() != m.largest() {
					t.Fatalf("largest hole is %d, want %d", a.Largest(), m.largest())
				}
			},
		})
	})
}

func TestOrderOfFreesDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(0, 2000), 1, 40).Draw(t, "sizes")
		a, b := New(1<<20), New(1<<20)
		var freed []Block
		for _, size := range sizes {
			block, _ := a.Alloc(size, 1)
			if b.Alloc(size, 1); rapid.Bool().Draw(t, "freed") {
				freed = append(freed, block)
			}
		}
		for i, other := range rapid.Permutation(freed).Draw(t, "order") {
			a.Free(freed[i])
			b.Free(other)
		}
		for _, size := range sizes {
			x, _ := a.Alloc(size, 1)
			if y, _ := b.Alloc(size, 1); x != y {
				t.Fatalf("one gives %v and the other %v", x, y)
			}
		}
	})
}

func depth(n *node[Block]) int {
	if n == nil {
		return 0
	}
	return 1 + max(depth(n.left), depth(n.right))
}

func TestTreeStaysShallow(t *testing.T) {
	const holes = 50000
	a := New(2 * holes * Granule)
	for range 2 * holes {
		a.Alloc(1, 1)
	}
	for i := range holes {
		a.Free(Block{2 * i * Granule, Granule})
	}
	if d := depth(a.bySize.root); d > 100 { // about 40 is expected
		t.Fatalf("%d holes make a tree %d deep", holes, d)
	}
}
