package atomics_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
)

// PEs draw distinct tickets from a counter on PE 0.
func ExampleFetchAdd() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	tickets := pgas.New[int](pe).On(0)
	fmt.Println(atomics.FetchAdd(tickets, 1), atomics.FetchAdd(tickets, 1))
	if err := pe.Finalize(); err != nil {
		log.Fatal(err)
	}
	// Output: 0 1
}
