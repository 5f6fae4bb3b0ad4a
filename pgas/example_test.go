package pgas_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

func ExampleMain() {
	pgas.Main(func(pe *pgas.PE) error {
		inbox := pgas.New[int](pe)
		inbox.On((pe.Rank() + 1) % pe.Size()).Put(100 + pe.Rank())
		fmt.Println(pe.Rank(), "got", wait.Until(inbox, wait.NE, 0))
		return nil
	}, pgas.PEs(4))
}

func ExampleLock() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	lock, total := pgas.NewLock(pe), pgas.New[int](pe).On(0)
	lock.Lock()
	total.Put(total.Get() + 10)
	lock.Unlock()
	pe.Barrier()
	fmt.Println(total.Get())
	if err := pe.Finalize(); err != nil {
		log.Fatal(err)
	}
	// Output: 10
}
