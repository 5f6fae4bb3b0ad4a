// Stream measures non-blocking messages: PE 1 posts all its sends and waits for
// them, while PE 0 posts the receives, sleeps for a while, and then waits.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/edsrzf/mmap-go"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
)

type config struct {
	size, count int
	delay       time.Duration
}

func main() {
	var c config
	pes := flag.Int("n", 2, "number of PEs; only the first two take part")
	flag.IntVar(&c.size, "size", 65536, "bytes in a message")
	flag.IntVar(&c.count, "count", 10000, "number of messages")
	flag.DurationVar(&c.delay, "delay", 0, "how long the receiver sleeps before it waits, as in 500ms")
	flag.Parse()
	if c.size < 1 || c.count < 1 || c.delay < 0 {
		log.SetFlags(0)
		log.Fatal("stream: -size and -count must be at least 1, and -delay not negative")
	}
	pgas.Main(c.run, pgas.PEs(*pes))
}

// slots is the number of distinct messages, and of buffers to receive them in. A
// stream of more than 1 GiB repeats itself, so that memory does not limit it.
func (c config) slots() int { return min(c.count, max(1<<30/c.size, 1)) }

// message is a window on the payload, one byte further on each time.
func (c config) message(payload []byte, i int) []byte { return payload[i%c.slots():][:c.size] }

func (c config) run(pe *pgas.PE) error {
	payload, err := mmap.MapRegion(nil, c.size+c.slots(), mmap.RDWR, mmap.ANON, 0)
	if err != nil {
		return fmt.Errorf("map a buffer of %d bytes: %w", c.size, err)
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload) // the same on every PE, and never fails
	world, sender := pe.World(), min(1, pe.Size()-1)
	var inbox []byte
	if pe.Rank() == 0 {
		inbox = bytes.Repeat([]byte{0xff}, c.slots()*c.size) // takes the page faults now
	}
	slot := func(i int) []byte { return inbox[i%c.slots()*c.size:][:c.size] }

	pe.Barrier()
	start := time.Now()
	var requests []*msg.Request
	for i := range c.count {
		if pe.Rank() == sender {
			requests = append(requests, msg.Isend(world, c.message(payload, i), 0, 0))
		}
		if pe.Rank() == 0 {
			requests = append(requests, msg.Irecv(world, slot(i), sender, 0))
		}
	}
	if pe.Rank() == 0 {
		time.Sleep(c.delay)
	}
	if err := await(requests, pe.Rank() == 0 && pe.Interactive()); err != nil {
		return err
	}
	pe.Barrier()
	elapsed := time.Since(start)

	cpus := collective.CollectValue(world, lastCPU())
	if pe.Rank() != 0 {
		return payload.Unmap()
	}
	for rank, cpu := range cpus {
		if cpu >= 0 {
			fmt.Printf("PE %d last ran on CPU %d\n", rank, cpu)
		}
	}
	fmt.Printf("%d messages of %d bytes: elapsed %v, bandwidth %.1f MB/s\n",
		c.count, c.size, elapsed.Round(time.Microsecond), float64(c.count)*float64(c.size)/1e6/elapsed.Seconds())
	for i := range c.slots() {
		if !bytes.Equal(slot(i), c.message(payload, i)) {
			return fmt.Errorf("message %d arrived changed", i)
		}
	}
	fmt.Println("verified")
	return payload.Unmap()
}

func await(requests []*msg.Request, showProgress bool) error {
	if !showProgress {
		return msg.WaitAll(requests...)
	}
	defer fmt.Fprint(os.Stderr, "\r\x1b[K")
	for percent := range 100 {
		fmt.Fprintf(os.Stderr, "\rreceived %d%%", percent)
		if err := msg.WaitAll(requests[percent*len(requests)/100 : (percent+1)*len(requests)/100]...); err != nil {
			return err
		}
	}
	return nil
}

// lastCPU returns the core of the calling thread as Linux reports it, or -1.
func lastCPU() int {
	const field = 39 - 3 // proc(5) counts from 1, and the first two end with ")"
	stat, _ := os.ReadFile("/proc/thread-self/stat")
	fields, cpu := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])), -1
	if len(fields) > field {
		_, _ = fmt.Sscan(fields[field], &cpu) // or else it stays -1
	}
	return cpu
}
