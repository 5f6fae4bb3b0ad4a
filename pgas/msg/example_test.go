package msg_test

import (
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// Each PE sends to the next in a ring, and receives from whoever sends to it.
func Example() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	world, inbox := pe.World(), make([]float64, 8)
	receive := msg.Irecv(world, inbox, msg.AnySource, msg.AnyTag)
	msg.Send(world, []float64{1.5, 2.5}, (pe.Rank()+1)%pe.Size(), 7)
	status, err := receive.Wait()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(inbox[:status.Count], "from", status.Source, "with tag", status.Tag)
	// Output: [1.5 2.5] from 0 with tag 7
}
