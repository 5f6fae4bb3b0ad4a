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
// it makes with scripts/hosts. PGAS_LIBFABRIC chooses our side's library. The peers do not
// encrypt, so neither do ours and ours-c; sealed and sealed-c have the default settings.
// With -shaped the PEs share four hosts whose links carry 1 Gbit/s, so that the wire is the limit.
//
// It looks for Open MPI and MPICH under Debian's names (packages openmpi-bin,
// libopenmpi-dev, mpich and libmpich-dev), and for a second Open MPI under PREFIX.
// The side ours-c is the OpenSHMEM peers' programs on our own C library.
// The ring is also run on goroutines with channels, and on Unix sockets.
//
// A virtual machine's cores move apart and together from second to second, so ratios
// are taken within a round, whose sides run back to back in an order that rotates. A row
// gives the median of its rounds' ratios and their range, against the peer whose median
// time is least. Every side binds each PE to a core, unless there are more PEs than cores.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
)

type config struct {
	pes, rounds int
	only        string
	busy        bool
	hosts       int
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
	two := flag.Bool("hosts", false, "run between two test hosts, with a core each")
	shaped := flag.Bool("shaped", false, "run on four test hosts with links of 1 Gbit/s; -n must be a multiple of 4")
	flag.StringVar(&c.ompi5, "ompi5", "", "the `prefix` under which Open MPI 5 is installed")
	jsonFile := flag.String("json", "", "also write the table, with every round's times, to this `file`")
	format := flag.String("format", "table", "print every side in one table, or the manual's tables as markdown")
	saved := flag.String("read", "", "run nothing, and print the table that -json wrote to this `file`")
	flag.Parse()
	if os.Getenv(relayVar) != "" {
		relay()
		return
	}
	c.hosts = 1
	switch {
	case *shaped:
		c.hosts = shapedHosts
	case *two:
		c.hosts = 2
	}
	render, ok := formats[*format]
	if !ok {
		log.Fatalf("-format %q is neither table nor markdown", *format)
	}

	var t *table
	var err error
	if *saved != "" {
		t, err = read(*saved)
	} else {
		t, err = c.run()
	}
	if err == nil {
		_, err = fmt.Print(render(t))
	}
	if err == nil && *jsonFile != "" {
		text, _ := json.MarshalIndent(t, "", "  ") // numbers and strings alone
		err = os.WriteFile(*jsonFile, text, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func read(file string) (*table, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var t table
	if json.Unmarshal(text, &t) != nil || t.Rounds == 0 || slices.Contains(t.Rows, nil) {
		return nil, fmt.Errorf("%s holds no rounds: give -read a file that -json wrote", file)
	}
	return &t, nil
}

func (c config) check() error {
	switch {
	case c.pes < 1 || c.rounds < 1:
		return errors.New("-n and -rounds must be at least 1")
	case c.hosts == 1:
		return requireLoopbackOnly()
	case c.hosts == 2 && (c.pes != 2 || c.busy || runtime.NumCPU() < 2):
		return errors.New("-hosts needs two cores, and takes neither -n nor -busy")
	case c.pes%c.hosts != 0:
		return errors.New("-shaped needs an -n that is a multiple of 4, such as 16")
	}
	return nil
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
	t = &table{PEs: c.pes, Cores: runtime.NumCPU(), Hosts: c.hosts, Bound: !c.oversubscribed() && c.hosts != shapedHosts, Busy: c.busy, Rounds: c.rounds}
	t.Rows, err = choose(cmp.Or(c.only, defaultWorkloads[c.hosts]))
	if err := cmp.Or(err, c.check()); err != nil {
		return nil, err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if c.dir, err = os.MkdirTemp("", "compare"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(c.dir) }() // a leftover directory is harmless
	if err := os.CopyFS(c.dir, sources); err != nil {
		return nil, err
	}
	sides := c.sides()
	if c.hosts > 1 {
		h, err := c.makeHosts(ctx)
		if err != nil {
			return nil, err
		}
		defer h.remove()
		sides = h.sides()
	}
	groups, err := c.prepare(ctx, sides, t.Rows)
	if err == nil && c.busy {
		err = occupyCores(ctx)
	}
	if err != nil {
		return nil, err
	}
	return t, t.runRounds(ctx, groups)
}

// occupyCores starts a process on each core that spins while this one lives.
func occupyCores(ctx context.Context) error {
	for core := range runtime.NumCPU() {
		if err := exec.CommandContext(ctx, "taskset", "-c", fmt.Sprint(core), "sh", "-c", "while kill -0 $PPID; do :; done").Start(); err != nil {
			return err
		}
	}
	return nil
}
