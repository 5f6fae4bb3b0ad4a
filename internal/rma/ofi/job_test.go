//go:build libfabric && cgo

package ofi_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/rma/ofi"
	"github.com/goshmem/goshmem/internal/testkit"
)

// These tests run each PE as a process on a test host of its own: the test binary again,
// in the same test. PGAS_LIBFABRIC and FI_PROVIDER choose what is tested.

// setup is what a PE is told, in the variable setupVariable.
type setup struct {
	Rank, Size int
	Secret     string
	Timeout    time.Duration // it counts from the first pause, so start-up need not beat it
	Plain      bool
	ActAsRDMA  bool
	Pulses     string // a file with a word for each PE, if they are to see each other's pulses
	HostsGone  bool   // no pulse can be fetched
}

const (
	setupVariable = "OFI_TEST_SETUP"
	jobSecret     = "the secret of a test's job"

	// The first mapping has an eventcount and then words. The second is exposed only
	// once the PEs have talked, as the heap is.
	controlSize = 4096
	heapAt      = 1 << 30
	heapSize    = 64 << 30

	failedStatus = 3
)

var wholeHeap = alloc.Block{Offset: heapAt, Size: heapSize}

// pe is a PE's own view.
type pe struct {
	*rma.Endpoint
	setup
	network       *ofi.Network
	control, heap []byte
	toTest        *json.Encoder
	fromTest      *json.Decoder
	barriers      uint64
	got           int // packets, by pollUntil
	hasPaused     atomic.Bool
}

// asPE runs body and exits, if this process is a PE. Its endpoint is not yet started.
func asPE(t *testing.T, body func(*pe)) {
	text, isPE := os.LookupEnv(setupVariable)
	if !isPE {
		return
	}
	testkit.Watchdog("a PE hangs")
	p := &pe{toTest: json.NewEncoder(os.NewFile(3, "test")), fromTest: json.NewDecoder(os.Stdin)}
	testkit.Must(t, json.Unmarshal([]byte(text), &p.setup))
	p.Timeout = testkit.Slowed(p.Timeout)
	fail := func(err error) {
		fmt.Println(err)
		os.Exit(failedStatus)
	}
	nodes := make([]int32, p.Size)
	for i := range nodes {
		nodes[i] = int32(i)
	}
	config := ofi.Config{
		Rank: p.Rank, Nodes: nodes, Secret: []byte(p.Secret), Plain: p.Plain, Library: os.Getenv("PGAS_LIBFABRIC"), Timeout: p.Timeout, Fail: fail,
		Ending: func() bool { return !p.hasPaused.Load() },
		Allgather: func(own []byte) (all [][]byte, err error) {
			err = cmp.Or(p.toTest.Encode(own), p.fromTest.Decode(&all))
			return all, err
		},
	}
	if p.Pulses != "" {
		pulses := mem.Slice[atomic.Uint64](mapFile(t, p.Pulses, 8*p.Size))
		config.Pulse, config.PulseOf = &pulses[p.Rank], func(pe int) (uint64, error) { return pulses[pe].Load(), nil }
	}
	if p.HostsGone {
		config.PulseOf = func(int) (uint64, error) { return 0, os.ErrClosed }
	}
	var err error
	if p.network, err = ofi.Open(config); err != nil {
		fail(err)
	}
	if p.ActAsRDMA {
		p.network.ActAsRDMA()
	}
	p.Endpoint = rma.New(p.Rank, nodes, p.network, fail)
	p.control, p.heap = sparse(t, controlSize), sparse(t, heapSize)
	p.Expose(0, p.control)
	park.Configure(park.Job{PEs: p.Size, Oversubscribed: true, Network: p.Endpoint})
	body(p)
	if t.Failed() {
		t.FailNow()
	}
	unix.Exit(0) // at once, as a program would
}

func sparse(t *testing.T, size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	testkit.Must(t, err)
	return memory
}

func mapFile(t *testing.T, name string, size int) []byte {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
	testkit.Must(t, err)
	testkit.Must(t, file.Truncate(int64(size)))
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	testkit.Must(t, cmp.Or(err, file.Close()))
	return memory
}

// join starts the endpoint, and exposes the heap between two barriers.
func (p *pe) join() {
	p.Start()
	p.barrier()
	p.Expose(heapAt, p.heap)
	p.Offer(wholeHeap)
	p.barrier()
}

func (p *pe) leave() {
	p.barrier()
	p.Drain()
}

func (p *pe) word(i int) *uint64 { return mem.At[uint64](p.control[64+8*i:]) }

func (p *pe) event() park.Eventcount { return mem.At[park.EventcountStorage](p.control).Eventcount() }

func (p *pe) target(pe int, memory []byte) rma.Target {
	return rma.Target{PE: pe, Memory: memory, Event: p.event()}
}

// await sleeps until a write by the program makes ready true.
func (p *pe) await(ready func() bool) {
	_ = park.Until(context.Background(), diag.ForAnything, p.event(), ready, nil)
}

// barrier uses the words from 100 on, and includes no Quiet.
func (p *pe) barrier() {
	p.barriers++
	for other := range p.Size {
		p.Apply(other, p.word(100+p.Rank), rma.Atomic{Op: rma.Swap, Value: p.barriers})
	}
	p.Flush()
	for other := range p.Size {
		p.Await(func() bool { return atomic.LoadUint64(p.word(100+other)) >= p.barriers }, nil)
	}
}

// pollUntil drives the network in place of the endpoint. It counts the packets, and shows them to see, if set.
func (p *pe) pollUntil(done func() bool, see func(packet []byte)) {
	for !done() {
		p.network.Wait(time.Millisecond)
		p.network.Poll(func(_ int, packet []byte) {
			if p.got++; see != nil {
				see(packet)
			}
		})
	}
}

// pause tells the test that the PE has come this far, and waits for its word.
func (p *pe) pause() {
	_ = p.toTest.Encode(true)
	_ = p.fromTest.Decode(new(bool))
	p.hasPaused.Store(true)
}

// process is the test's view of a PE.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output bytes.Buffer
	toPE   *json.Encoder
	fromPE *json.Decoder
}

func start(t *testing.T, hosts *testkit.Hosts, host int, s setup, env ...string) *process {
	s.Secret = cmp.Or(s.Secret, jobSecret)
	text, err := json.Marshal(s)
	testkit.Must(t, err)
	name, _, _ := strings.Cut(t.Name(), "/")
	p := &process{t: t, cmd: hosts.Command(hosts.Names[host], os.Args[0], "-test.run=^"+name+"$")}
	p.cmd.Env = append(append(os.Environ(), setupVariable+"="+string(text)), env...)
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	stdin, err := p.cmd.StdinPipe()
	testkit.Must(t, err)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = &p.output, &p.output, []*os.File{writer}
	testkit.Must(t, p.cmd.Start())
	testkit.Must(t, writer.Close())
	t.Cleanup(func() {
		_, _, _ = p.cmd.Process.Kill(), p.cmd.Wait(), reader.Close()
		if t.Failed() {
			t.Logf("PE %d on %s wrote:\n%s", s.Rank, hosts.Names[host], &p.output)
		}
	})
	p.toPE, p.fromPE = json.NewEncoder(stdin), json.NewDecoder(reader)
	return p
}

// gathered returns what a PE has passed to Allgather: first its greeting, and then its address.
func (p *process) gathered() (own []byte) {
	if err := p.fromPE.Decode(&own); err != nil {
		_ = p.cmd.Wait()
		if strings.Contains(p.output.String(), "cannot load libfabric") && os.Getenv("PGAS_LIBFABRIC") == "" {
			p.t.Skip(p.output.String())
		}
		p.t.Fatal("a PE did not call Allgather")
	}
	return own
}

// stop returns once every thread has stopped. Some would run on for a while after the signal.
func (p *process) stop() {
	testkit.Must(p.t, p.cmd.Process.Signal(unix.SIGSTOP))
	_, err := unix.Wait4(p.cmd.Process.Pid, nil, unix.WUNTRACED, nil)
	testkit.Must(p.t, err)
}

// allgather serves one call by each PE.
func allgather(pes ...*process) (all [][]byte) {
	for _, p := range pes {
		all = append(all, p.gathered())
	}
	for _, p := range pes {
		testkit.Must(p.t, p.toPE.Encode(all))
	}
	return all
}

// job is PEs that know each other's addresses.
type job struct {
	*testkit.Hosts
	pes                  []*process
	greetings, addresses [][]byte
}

func startJob(t *testing.T, hosts *testkit.Hosts, s setup) job {
	j := job{Hosts: hosts}
	for s.Rank = range s.Size {
		j.pes = append(j.pes, start(t, hosts, s.Rank, s))
	}
	j.greetings, j.addresses = allgather(j.pes...), allgather(j.pes...)
	return j
}

func runJob(t *testing.T, s setup) { startJob(t, testkit.NewHosts(t, s.Size), s).succeeds() }

// eachMode runs a test with and without encryption.
func eachMode(t *testing.T, test func(t *testing.T, plain bool)) {
	t.Parallel()
	for name, plain := range map[string]bool{"encrypted": false, "plain": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, plain)
		})
	}
}

// meanwhile calls f while all PEs are in pause.
func (j job) meanwhile(f func()) {
	for _, p := range j.pes {
		testkit.Must(p.t, p.fromPE.Decode(new(bool)))
	}
	f()
	for _, p := range j.pes {
		_ = p.toPE.Encode(true) // f may have killed it
	}
}

func (j job) succeeds() {
	for _, p := range j.pes {
		testkit.Must(p.t, p.cmd.Wait())
	}
}

// failsWith checks that a PE ends with one line that has all the parts.
func (p *process) failsWith(parts ...string) {
	p.t.Helper()
	_ = p.cmd.Wait()
	testkit.Equal(p.t, "the status", p.cmd.ProcessState.ExitCode(), failedStatus)
	testkit.Equal(p.t, "the number of lines", strings.Count(p.output.String(), "\n"), 1)
	testkit.Contains(p.t, p.output.String(), parts...)
}
