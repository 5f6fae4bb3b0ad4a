package dist_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

func ExampleArray() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	squares := dist.NewArray[int](pe, 100)
	for i, square := range squares.Owned() {
		*square = i * i
	}
	pe.Barrier()
	some := make([]int, 3)
	squares.Gather(some, []int{99, 2, 50})
	fmt.Println(some, squares.At(7).Get())
	// Output: [9801 4 2500] 49
}

// The handler runs on the PE that holds the bucket, so it needs no atomic.
func ExampleMailbox() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	buckets := dist.NewArray[int](pe, 4)
	count := dist.NewMailbox(pe.World(), func(_, i int) { *buckets.At(i).Local()++ })
	for _, i := range []int{3, 1, 3} {
		count.Send(buckets.Owner(i), i)
	}
	dist.Drain(pe.World())
	fmt.Println(buckets.Local())
	// Output: [0 1 0 2]
}

func ExampleMap() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	counts := dist.NewMap[string](pe.World(), func(a, b int) int { return a + b })
	for word := range strings.FieldsSeq("to be or not to be") {
		counts.Put(word, 1)
	}
	fmt.Println(counts.Len(), counts.Lookup([]string{"be", "question"}))
	// Output: 4 map[be:2]
}
