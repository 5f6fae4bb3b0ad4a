package npy_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/npy"
)

// In Python, numpy.load of the file gives array([[1, 2, 3], [4, 5, 6]], dtype=int32).
func Example() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	name := filepath.Join(os.TempDir(), fmt.Sprintf("table%d.npy", collective.BroadcastValue(pe.World(), os.Getpid(), 0)))
	defer func() { _ = os.Remove(name) }()

	table := dist.NewGrid[int32](pe, []int{2, 3})
	if pe.Rank() == 0 {
		table.Put([]int32{1, 2, 3, 4, 5, 6}, []int{0, 0}, table.Shape())
	}
	if err := npy.Save(name, table); err != nil {
		log.Fatal(err)
	}
	again, err := npy.Load[int32](pe, name, dist.Halo(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(again.Shape(), again.At(1, 0).Get())
	// Output: [2 3] 4
}
