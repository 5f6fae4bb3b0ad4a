// Ring passes a token round a ring of PEs, and counts it down once a lap.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

func main() {
	pes := flag.Int("n", 4, "number of PEs")
	laps := flag.Int("laps", 10, "the count to start from")
	flag.Parse()
	if *laps < 0 {
		log.SetFlags(0)
		log.Fatalf("ring: -laps is %d and must be 0 or more", *laps)
	}
	pgas.Main(func(pe *pgas.PE) error {
		ring(pe, *laps)
		return nil
	}, pgas.PEs(*pes))
}

func ring(pe *pgas.PE, laps int) {
	token := pgas.New[int](pe)
	token.Put(-1) // a value that nobody waits for
	pe.Barrier()

	me, next := pe.Rank(), (pe.Rank()+1)%pe.Size()
	if me == 0 {
		fmt.Printf("PE 0 sends %d to PE %d (ring of %d)\n", laps, next, pe.Size())
		token.On(next).Put(laps)
	}
	// Each PE waits for the value that it expects next. So it never clears its
	// token, and cannot mistake the last lap's for this one's.
	for count := laps; count >= 0; count-- {
		wait.Until(token, wait.EQ, count)
		switch {
		case me != 0:
			token.On(next).Put(count)
		case count > 0:
			fmt.Printf("PE 0 counts down to %d\n", count-1)
			token.On(next).Put(count - 1)
		}
	}
	fmt.Printf("PE %d done\n", me)
}
