package barrier_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/pgas"
)

func Example() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	flags := pgas.Make[uint64](pe, barrier.Words())
	b := barrier.New(barrier.Auto, pe.Rank(), pe.Size(), flags.On)

	b.Arrive()
	fmt.Println("work that needs nothing from the others")
	b.Wait()
	// Output: work that needs nothing from the others
}
