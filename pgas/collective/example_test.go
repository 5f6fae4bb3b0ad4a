package collective_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// An operator of one's own finds the least value and the PE that has it.
func ExampleElementwise() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	type located struct{ value, pe int }
	least := collective.Elementwise(func(a, b located) located {
		if b.value < a.value {
			return b
		}
		return a
	})
	fmt.Println(collective.ReduceValue(pe.World(), least, located{42, pe.Rank()}))
	// Output: {42 0}
}
