// Compare runs the reference workloads on goshmem and on the C implementations
// that are installed, in turns, and prints the ratios. From the repository's root:
//
//	go build -o /tmp/compare ./bench/compare
//	unshare --map-root-user --net sh -c 'ip link set lo up && /tmp/compare -n 2 -ompi5 PREFIX'
//
// It refuses to run where there is a network interface other than loopback, which
// the peers would probe and listen on, and which would add to their start-up.
//
// With -hosts it needs root instead, and runs one PE on each of two test hosts, which
// it makes with scripts/hosts. PGAS_LIBFABRIC chooses our side's library.
//
// It looks for Open MPI and MPICH under Debian's names (packages openmpi-bin,
// libopenmpi-dev, mpich and libmpich-dev), and for a second Open MPI under PREFIX.
// The side ours-c is the OpenSHMEM peer's program on our own C library.
// The ring is also run on goroutines with channels, and on Unix sockets.
//
// Each side is scored by its best round, since a virtual machine's cores move
// apart and together from second to second. With -busy it is scored by its worst,
// since the question there is whether it can collapse.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

type config struct {
	pes, rounds int
	only        string
	busy        bool
	hosts       bool
	ompi5       string
	dir         string // for what is built
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("compare: ")
	var c config
	flag.IntVar(&c.pes, "n", 2, "number of PEs")
	flag.IntVar(&c.rounds, "rounds", 9, "how often to run each side")
	flag.StringVar(&c.only, "only", "", "run only these workloads: `names` with commas between")
	flag.BoolVar(&c.busy, "busy", false, "keep every core busy meanwhile, as a parallel build would")
	flag.BoolVar(&c.hosts, "hosts", false, "run between two test hosts, with a core each")
	flag.StringVar(&c.ompi5, "ompi5", "", "the `prefix` under which Open MPI 5 is installed")
	jsonFile := flag.String("json", "", "also write the table to this `file`")
	flag.Parse()
	if os.Getenv(relayVar) != "" {
		relay()
		return
	}
	if c.pes < 1 || c.rounds < 1 {
		log.Fatal("-n and -rounds must be at least 1")
	}

	if c.hosts && (c.pes != 2 || c.busy || runtime.NumCPU() < 2) {
		log.Fatal("-hosts needs two cores, and takes neither -n nor -busy")
	}
	if err := requireLoopbackOnly(); err != nil && !c.hosts {
		log.Fatal(err)
	}

	t, err := c.run()
	if err == nil {
		err = t.print(os.Stdout)
	}
	if err == nil && *jsonFile != "" {
		text, _ := json.MarshalIndent(t, "", "  ") // numbers and strings alone
		err = os.WriteFile(*jsonFile, text, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func requireLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the peers could use the interface %s: run this program as `unshare --map-root-user --net sh -c 'ip link set lo up && PROGRAM'`", i.Name)
		}
	}
	return err
}

func (c config) run() (t *table, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if c.dir, err = os.MkdirTemp("", "compare"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(c.dir) }() // a leftover directory is harmless
	if err := os.CopyFS(c.dir, sources); err != nil {
		return nil, err
	}
	makeSides := c.sides
	if c.hosts {
		h, err := c.makeHosts(ctx)
		if err != nil {
			return nil, err
		}
		defer h.remove()
		makeSides = h.sides
	}
	sides, err := makeSides(ctx)
	if err != nil {
		return nil, err
	}
	if c.busy {
		if err := occupyCores(ctx); err != nil {
			return nil, err
		}
	}
	t = &table{PEs: c.pes, Cores: runtime.NumCPU()}
	for round := range c.rounds {
		fmt.Fprintf(os.Stderr, "round %d/%d\n", round+1, c.rounds)
		for _, s := range sides {
			times, err := s.measure()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			t.add(s.name, times, c.busy)
		}
	}
	t.finish()
	return t, nil
}
