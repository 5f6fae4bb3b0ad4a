package dist_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

// Words of one length keep their order.
func ExampleSortFunc() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	words := strings.Fields("three one four two")
	part := dist.SortFunc(pe.World(), words, func(a, b string) int { return len(a) - len(b) })
	fmt.Println(collective.CollectValue(pe.World(), part))
	// Output: [[one two four three]]
}
