package symheap_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/symheap"
)

func ExampleArray_PutStrided() {
	pe, err := pgas.Init() // a job of one, unless a launcher says otherwise
	if err != nil {
		log.Fatal(err)
	}
	matrix := pgas.Make[int](pe, 3*3)
	matrix.On(0).Slice(1, 9).PutStrided([]int{7, 8, 9}, symheap.Stride{Dst: 3, Count: 3}) // column 1
	pe.Barrier()
	fmt.Println(matrix.Local())
	if err := pe.Finalize(); err != nil {
		log.Fatal(err)
	}
	// Output: [0 7 0 0 8 0 0 9 0]
}
