package tiling

import (
	"fmt"
	"slices"
	"testing"
)

func TestDefaultTilesHaveTheLeastSurface(t *testing.T) {
	for _, c := range []struct {
		shape []int
		pes   int
		want  []int
	}{
		{[]int{512, 512}, 2, []int{2, 1}},
		{[]int{512, 512}, 4, []int{2, 2}},
		{[]int{512, 512}, 12, []int{4, 3}},
		{[]int{10, 1000}, 8, []int{1, 8}},
		{[]int{100, 100, 100}, 4096, []int{16, 16, 16}},
		{[]int{100, 200, 400}, 64, []int{2, 4, 8}},
		{[]int{5, 4}, 10, []int{5, 2}},
		{[]int{6, 7}, 7, []int{1, 7}},
		{[]int{4, 9}, 15, []int{3, 5}},
		{[]int{4, 25}, 25, []int{1, 25}}, // 5 × 5 has less surface, and five empty tiles
		{[]int{0, 9}, 3, []int{1, 3}},
		{[]int{1, 1}, 5, []int{5, 1}},
		{slices.Repeat([]int{2}, 40), 4096, slices.Concat(slices.Repeat([]int{2}, 12), slices.Repeat([]int{1}, 28))},
	} {
		if got := leastSurface(c.shape, c.pes); !slices.Equal(got, c.want) {
			t.Errorf("shape %v on %d PEs: tiles %v, want %v", c.shape, c.pes, got, c.want)
		}
	}
}

// A face is one message however many rows it has, and a PE has links only to its neighbours.
func TestLinks(t *testing.T) {
	tiling, err := New([]int{30, 30, 30}, Options{Halo: 1, Periodic: []int{0, 1, 2}}, 4096, 8)
	if err != nil {
		t.Fatal(err)
	}
	lengths := map[int]int{}
	for _, l := range tiling.Links(16*16 + 16 + 1) {
		lengths[l.Length]++
	}
	if got, want := fmt.Sprint(lengths), "map[1:8 2:12 4:6]"; got != want {
		t.Errorf("messages by length: got %s, want %s", got, want)
	}
}
