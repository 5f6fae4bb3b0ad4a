package wait_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

func ExampleUntil() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	inbox := pgas.New[int](pe)
	go inbox.Put(42) // as another PE would
	fmt.Println(wait.Until(inbox, wait.NE, 0))
	// Output: 42
}
