package dist_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

// Each PE fills its own tile. After a barrier, any PE can read any box.
func ExampleGrid() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	table := dist.NewGrid[int](pe, []int{10, 10})
	start, count := table.Tile()
	for i := start[0]; i < start[0]+count[0]; i++ {
		for j := start[1]; j < start[1]+count[1]; j++ {
			table.Local()[table.Index(i, j)] = i * j
		}
	}
	pe.Barrier()
	box := make([]int, 2*3)
	table.Get(box, []int{8, 7}, []int{2, 3})
	fmt.Println(box, table.At(6, 7).Get())
	// Output: [56 64 72 63 72 81] 42
}

// Values move round a ring, one cell a step.
func ExampleGrid_Exchange() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	ring := dist.NewGrid[int](pe, []int{5}, dist.Halo(1), dist.Periodic(0))
	start, count := ring.Tile()
	cells, first := ring.Local(), ring.Index(start[0])
	for i := range count[0] {
		cells[first+i] = start[0] + i
	}
	for range 2 {
		ring.Exchange()
		copy(cells[first:][:count[0]], cells[first-1:])
	}
	pe.Barrier()
	all := make([]int, 5)
	ring.Get(all, []int{0}, ring.Shape())
	fmt.Println(all)
	// Output: [3 4 0 1 2]
}
