package dist_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func add(a, b int) int { return a + b }

// compareWithGoMap has every PE replay all PEs' puts into a Go map. Unless merge
// commutes, draw must give each PE keys of its own.
func compareWithGoMap[K comparable, V any](t *testing.T, pe *pgas.PE, puts int, merge func(V, V) V, draw func(random *rand.Rand, from int) (K, V)) {
	t.Helper()
	m, model := dist.NewMap[K](pe.World(), merge), map[K]V{}
	defer m.Free()
	for round := range 2 {
		for from := range pe.Size() {
			random := rand.New(rand.NewPCG(uint64(from), uint64(round)))
			for range puts {
				key, value := draw(random, from)
				if from == pe.Rank() {
					m.Put(key, value)
				}
				if old, ok := model[key]; ok && merge != nil {
					value = merge(old, value)
				}
				model[key] = value
			}
		}
		var asked []K
		want, random := map[K]V{}, rand.New(rand.NewPCG(99, uint64(pe.Rank())))
		for range 50 * pe.Rank() {
			key, _ := draw(random, random.IntN(pe.Size()))
			asked = append(asked, key)
			if value, ok := model[key]; ok {
				want[key] = value
			}
		}
		testkit.Equal(t, "Lookup", m.Lookup(asked), want)
		testkit.Equal(t, "Len", m.Len(), len(model))
		own := maps.Clone(model)
		maps.DeleteFunc(own, func(key K, _ V) bool { return m.Owner(key) != pe.Rank() })
		testkit.Equal(t, "Local", m.Local(), own)
	}
}

// affine is x ↦ a·x+b. Composing them is associative and does not commute.
type affine struct{ a, b int }

func compose(f, g affine) affine { return affine{a: g.a * f.a, b: g.a*f.b + g.b} }

func TestMapAgainstAGoMap(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, puts := range []int{0, 1, 2000} {
			compareWithGoMap(t, pe, puts, add, func(r *rand.Rand, _ int) (string, int) { return fmt.Sprint(r.IntN(3000)), r.IntN(9) })
			compareWithGoMap(t, pe, puts, add, func(r *rand.Rand, _ int) (string, int) { // of each length, differing in one byte
				key := make([]byte, r.IntN(20))
				if len(key) > 0 {
					key[r.IntN(len(key))] = byte(r.IntN(3) * 127)
				}
				return string(key), 1
			})
			compareWithGoMap(t, pe, puts, add, func(r *rand.Rand, _ int) (float64, int) { return float64(r.IntN(500)), 1 })
			compareWithGoMap(t, pe, puts, add, func(*rand.Rand, int) (struct{}, int) { return struct{}{}, 1 })
			compareWithGoMap(t, pe, puts, nil, func(r *rand.Rand, from int) ([2]int, string) {
				return [2]int{from, r.IntN(500)}, fmt.Sprint(r.Int())
			})
			compareWithGoMap(t, pe, puts, func(a, b []int) []int { return slices.Concat(a, b) }, func(r *rand.Rand, from int) (int, []int) {
				return from*100 + r.IntN(100), []int{r.Int()}
			})
		}
	}, 1, 2, 5)
}

func TestPutsStayInOrderWhenTheCombinerFills(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		dist.SetCombinerBytes(200 << 10)          // about 4,300 of these entries
		for _, keys := range []int{4500, 20000} { // with the second, it is then bypassed
			compareWithGoMap(t, pe, 50000, compose, func(r *rand.Rand, from int) (int, affine) {
				return 2*r.IntN(keys) + from, affine{a: r.Int() | 1, b: r.Int()}
			})
		}
	})
}

func TestEqualKeysWithDifferentBytes(t *testing.T) {
	type padded struct {
		a byte
		x float64
	}
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		m := dist.NewMap[padded](pe.World(), add)
		keys := make([]padded, 100)
		for i := range mem.Bytes(keys) {
			mem.Bytes(keys)[i] = byte(pe.Rank())
		}
		for i := range keys {
			keys[i].a, keys[i].x = byte(i), math.Copysign(0, float64(pe.Rank()-1))
			m.Put(keys[i], 1)
		}
		testkit.Equal(t, "Len", m.Len(), len(keys))
		testkit.Equal(t, "counts", slices.Collect(maps.Values(m.Lookup(keys))), slices.Repeat([]int{3}, len(keys)))

		// Each decoded copy of this time has a zone of its own, and so is != to the others.
		times, when := dist.NewMap[time.Time](pe.World(), add), time.Unix(1e9, 0).In(time.FixedZone("", 330*60))
		times.Put(when, 1)
		times.Put(when, 1)
		testkit.Equal(t, "times", times.Lookup([]time.Time{when})[when], 6)
	})
}

func TestKeysSpreadEvenly(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		m := dist.NewMap[int, bool](pe.World(), nil)
		for _, stride := range []int{1, 4, 1 << 32} {
			shares := make([]int, pe.Size())
			for i := range 4000 {
				shares[m.Owner(i*stride)]++
			}
			testkit.Equal(t, "PE 0's shares", collective.BroadcastValue(pe.World(), shares, 0), shares)
			if slices.Min(shares) < 900 {
				t.Fatalf("multiples of %d are shared out as %v", stride, shares)
			}
		}
	})
}

func TestHandlersPutAndLocalChanges(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		testkit.Panics(t, func() { dist.NewMap[any, int](pe.World(), nil) }, "NewMap", "interface")
		m := dist.NewMap[string](pe.World(), add)
		relay := dist.NewMailbox(pe.World(), func(_ int, word string) { m.Put(word, 1) })
		for i := range 30 {
			relay.Send(i%pe.Size(), []string{"kept", "deleted"}[i%2])
		}
		testkit.Equal(t, "Len", m.Len(), 2)
		delete(m.Local(), "deleted")
		testkit.Equal(t, "Lookup", m.Lookup([]string{"kept", "deleted", "kept"}), map[string]int{"kept": 45})
		m.Free()
		testkit.Panics(t, func() { m.Put("kept", 1) }, "Put", "Map[string, int] after Free")
	})
}

// A join relies on this. The maps differ in all else: values, merging, and what they hold.
func TestMapsOfOneKeyTypeAgreeOnOwners(t *testing.T) {
	type key struct {
		name string
		id   int
	}
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		const keys = 500
		counts, names := dist.NewMap[key](pe.World(), add), dist.NewMap[key, string](pe.World(), nil)
		for id := range keys {
			k := key{fmt.Sprint("name", id), id}
			testkit.Equal(t, "the owner", counts.Owner(k), names.Owner(k))
			counts.Put(k, 1)
			if id%pe.Size() == pe.Rank() {
				names.Put(k, k.name)
			}
		}
		dist.Drain(pe.World())
		joined := 0
		for k, count := range counts.Local() {
			if count == pe.Size() && names.Local()[k] == k.name {
				joined++
			}
		}
		testkit.Equal(t, "keys joined", sum(pe.World(), joined), keys)
	}, 1, 3)
}

func TestArrayOfStringsPointsToMapAndMailbox(t *testing.T) {
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) {
		testkit.Panics(t, func() { dist.NewArray[string](pe, 1) }, "string", "dist.Map", "dist.Mailbox")
		testkit.Panics(t, func() { pgas.Make[struct{ name string }](pe, 1) }, ".name", "dist.Map", "dist.Mailbox")
	})
}
