//go:build libfabric && cgo

package ofi_test

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"
	"weak"

	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/rma/ofi"
	"github.com/goshmem/goshmem/internal/testkit"
)

func TestOpenNamesWhatIsMissing(t *testing.T) {
	asPE(t, func(*pe) {})
	hosts := testkit.NewHosts(t, 1)
	open := func(env ...string) *process { return start(t, hosts, 0, setup{Size: 1}, env...) }
	open("PGAS_LIBFABRIC=/absent/libfabric.so").failsWith("cannot load libfabric", "/absent/libfabric.so", "PGAS_LIBFABRIC")
	open("PGAS_LIBFABRIC=libc.so.6").failsWith("cannot load libfabric", "fi_version")
	start(t, hosts, 0, setup{Size: 1, Secret: "short"}).failsWith("secret has 5 bytes")

	p := open()
	allgather(p)
	address := p.gathered()
	open("FI_PROVIDER=absent").failsWith("no provider", `FI_PROVIDER="absent"`)
	open("FI_PROVIDER=udp").failsWith("no provider", "udp")
	address[0]++
	testkit.Must(t, p.toPE.Encode([][]byte{address}))
	p.failsWith("PE 0 does not use libfabric's provider", "FI_PROVIDER")
}

func TestPEsThatDifferRefuseEachOther(t *testing.T) {
	asPE(t, func(*pe) {})
	t.Parallel()
	hosts := testkit.NewHosts(t, 2)
	sealed, plain := start(t, hosts, 0, setup{Size: 2}), start(t, hosts, 1, setup{Rank: 1, Size: 2, Plain: true})
	allgather(sealed, plain)
	sealed.failsWith("PE 0 and PE 1 disagree", "PGAS_ENCRYPT")
	plain.failsWith("PE 1 and PE 0 disagree", "PGAS_ENCRYPT")

	p := start(t, hosts, 0, setup{Size: 2})
	own := p.gathered()
	testkit.Must(t, p.toPE.Encode([][]byte{own, slices.Concat([]byte{own[0] + 1}, own[1:])}))
	p.failsWith("PE 0 and PE 1 have different versions")
}

func TestOpenWithoutAFreePort(t *testing.T) {
	asPE(t, func(*pe) {})
	hosts := testkit.NewHosts(t, 1)
	onePort := []string{"FI_PROVIDER=tcp", "FI_TCP_PORT_LOW_RANGE=5000", "FI_TCP_PORT_HIGH_RANGE=5000"}
	first, second := start(t, hosts, 0, setup{Size: 1}, onePort...), start(t, hosts, 0, setup{Size: 1}, onePort...)
	allgather(first)
	first.gathered()
	allgather(second)
	second.failsWith("cannot start libfabric", "range of ports")
}

func TestGoKeepsItsSignals(t *testing.T) {
	asPE(t, func(*pe) {
		var none *ofi.Config
		testkit.Panics(t, func() { t.Log(none.Rank) }, "nil pointer")
		caught := make(chan os.Signal, 1)
		for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGABRT} {
			signal.Notify(caught, s)
			testkit.Must(t, syscall.Kill(os.Getpid(), s))
			testkit.Equal(t, "the signal", <-caught, os.Signal(s))
		}
	})
	runJob(t, setup{Size: 1})
}

// faults are the ways in which PE 1 can stop answering.
var faults = map[string]func(job){
	"cut":     func(j job) { j.Cut(j.Names[1]) },
	"killed":  func(j job) { _, _ = j.pes[1].cmd.Process.Kill(), j.pes[1].cmd.Wait() },
	"stopped": func(j job) { j.pes[1].stop() },
}

func eachFault(t *testing.T, timeout time.Duration, check func(*process)) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2, Timeout: timeout, Plain: true})
			j.meanwhile(func() { fault(j) })
			check(j.pes[0])
		})
	}
}

func TestAnUnreachablePEIsNamed(t *testing.T) {
	asPE(t, func(p *pe) {
		p.pause()
		if p.Rank == 0 {
			p.Start()
			p.Exchange(1, p.word(0), rma.Atomic{})
		}
		p.pause()
	})
	eachFault(t, 300*time.Millisecond, func(p *process) { p.failsWith("PE 0 cannot reach PE 1", "firewall") })
}

// The cut outlasts the kernel's search for the host, so the first attempt to connect fails.
func TestAFirstContactOutlastsACut(t *testing.T) {
	asPE(t, func(p *pe) {
		p.pause()
		p.join()
		p.leave()
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2})
	j.meanwhile(func() { j.Cut(j.Names[1]) })
	time.Sleep(4 * time.Second)
	j.Mend(j.Names[1])
	j.succeeds()
}

func TestALostPEIsNamed(t *testing.T) {
	asPE(t, func(p *pe) {
		p.join()
		p.SettleAll()
		p.pause()
		for p.Rank == 0 {
			p.Put(p.target(1, p.heap[:1<<20]), p.heap[:1<<20])
		}
		p.pause()
	})
	eachFault(t, time.Second, func(p *process) { p.failsWith("PE 0 lost its connection to PE 1") })
}

func TestDrainGivesUpOnALostPE(t *testing.T) {
	asPE(t, func(p *pe) {
		p.join()
		p.SettleAll()
		p.pause()
		if p.Rank == 1 {
			p.pause()
		}
		p.Drain()
	})
	eachFault(t, time.Second, func(p *process) { testkit.Must(p.t, p.cmd.Wait()) })
}

// PE 1 has left before PE 0 first sends to it, so no final frame will come. PE 2 polls only after
// the timeout, and must still get its packet.
func TestDrainWaitsForABusyPEAndNotForOneThatHasLeft(t *testing.T) {
	asPE(t, func(p *pe) {
		if p.Rank == 1 {
			p.network.Drain(nil)
			return
		}
		p.pause()
		if p.Rank == 0 {
			p.network.Send(2, make([]byte, 8))
			p.network.Send(1, make([]byte, 8))
		} else {
			time.Sleep(p.Timeout * 3 / 2)
			p.pollUntil(func() bool { return p.got == 1 }, nil)
		}
		p.network.Drain(nil)
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 3), setup{Size: 3, Timeout: 4 * time.Second, Pulses: t.TempDir() + "/pulses"})
	testkit.Must(t, j.pes[1].cmd.Wait())
	j.pes = slices.Delete(j.pes, 1, 2)
	j.meanwhile(func() {})
	j.succeeds()
}

// PE 1 has exited without hearing of PE 0, and its last pulse went with its host.
func TestDrainDoesNotWaitForAHostThatHasGone(t *testing.T) {
	asPE(t, func(p *pe) {
		if p.Rank == 0 {
			p.pause()
			p.network.Probe(1)
		}
		p.network.Drain(nil)
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2, Timeout: time.Hour, HostsGone: true})
	testkit.Must(t, j.pes[1].cmd.Wait())
	j.pes = j.pes[:1]
	j.meanwhile(func() {})
	j.succeeds()
}

func TestAFailedTransferReleasesItsBuffer(t *testing.T) {
	asPE(t, func(p *pe) {
		if !p.network.HasRMA() || p.network.Pins() { // a card answers for a PE that does not poll
			p.pause()
			p.pause()
			return
		}
		p.network.Expose(heapAt, p.heap)
		p.network.Send(1-p.Rank, nil)
		p.pollUntil(func() bool {
			_, direct := p.network.Reach(1-p.Rank, heapAt, 1)
			return direct && p.network.InFlight() == 0
		}, nil)
		if p.Rank == 1 {
			p.pollUntil(func() bool { return p.got >= 2 }, nil)
		} else {
			p.pollUntil(func() bool { return p.network.Send(1, nil) }, nil)
		}
		p.pause()
		buffer := new([128 << 10]byte)
		left := weak.Make(buffer)
		if p.Rank == 0 {
			p.network.StartRead(1, heapAt, buffer[:], func() { t.Error("a read from a PE that does not poll has ended") })
		}
		p.pause()
		p.pollUntil(func() bool { return p.network.InFlight() == 0 }, nil)
		runtime.GC()
		testkit.Equal(t, "the buffer is still held", left.Value() != nil, false)
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2, Plain: true})
	j.meanwhile(func() {})
	j.meanwhile(func() { faults["killed"](j) })
	testkit.Must(t, j.pes[0].cmd.Wait())
}

// The provider would queue any number of short frames, which have no completions.
func TestFramesForAPEThatDoesNotPollAreBounded(t *testing.T) {
	asPE(t, func(p *pe) {
		const packets = 10 * ofi.MaxUnacked
		word, sent := make([]byte, 8), 0
		send := func() bool {
			taken := p.network.Send(1-p.Rank, word)
			if taken {
				sent++
			}
			return taken
		}
		p.pollUntil(func() bool { return sent > 0 || send() }, nil)
		p.pollUntil(func() bool { return p.got > 0 && p.network.Connected(1-p.Rank) }, nil)
		p.pause()
		for i := 0; p.Rank == 0 && i < packets; i++ {
			send()
			p.network.Poll(func(int, []byte) {})
		}
		if sent > ofi.MaxUnacked+1 {
			t.Errorf("the network took %d packets", sent)
		}
		p.pause()
		p.pollUntil(func() bool { return p.Rank == 0 && send() && sent == packets || p.got == packets }, nil)
		p.network.Drain(func(int, []byte) {})
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2})
	j.meanwhile(func() {})
	j.meanwhile(func() {})
	j.succeeds()
}
