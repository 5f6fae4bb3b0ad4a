//go:build libfabric && cgo

package ofi_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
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
	address := p.address()
	open("FI_PROVIDER=absent").failsWith("no provider", `FI_PROVIDER="absent"`)
	address[0]++
	testkit.Must(t, p.toPE.Encode([][]byte{address}))
	p.failsWith("PE 0 does not use libfabric's provider", "FI_PROVIDER")
}

func TestOpenWithoutAFreePort(t *testing.T) {
	asPE(t, func(*pe) {})
	hosts := testkit.NewHosts(t, 1)
	onePort := []string{"FI_PROVIDER=tcp", "FI_TCP_PORT_LOW_RANGE=5000", "FI_TCP_PORT_HIGH_RANGE=5000"}
	start(t, hosts, 0, setup{Size: 1}, onePort...).address()
	start(t, hosts, 0, setup{Size: 1}, onePort...).failsWith("cannot start libfabric", "range of ports")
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
	"stopped": func(j job) { _ = j.pes[1].cmd.Process.Signal(syscall.SIGSTOP) },
}

func eachFault(t *testing.T, timeout time.Duration, check func(*process)) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2, Timeout: timeout})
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
	eachFault(t, 300*time.Millisecond, func(p *process) { p.failsWith("PE 0 cannot reach PE 1", "300ms", "firewall") })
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

// The stranger claims to be PE 1, which has sent nothing yet, so only the token is wrong.
func TestAProcessWithoutTheSecretGetsNowhere(t *testing.T) {
	asPE(t, func(p *pe) {
		if p.Secret != jobSecret {
			tryWithoutTheSecret(t, p)
			return
		}
		fill(p.control[2048:], 's')
		before := slices.Clone(p.control)
		p.Start()
		p.pause()
		testkit.Equal(t, "the memory", p.control, before)
		testkit.Equal(t, "the traffic", p.Traffic(), rma.Traffic{})
		p.pause()
		p.barrier()
		testkit.Equal(t, "a word", byte(p.Exchange(1-p.Rank, p.word(300), rma.Atomic{})), 's')
		p.leave()
	})
	j := startJob(t, testkit.NewHosts(t, 3), setup{Size: 2})
	j.meanwhile(func() {
		sendNoise(t, j)
		stranger := start(t, j.Hosts, 2, setup{Rank: 1, Size: 2, Secret: "the secret of another job"})
		testkit.Must(t, stranger.toPE.Encode([][]byte{j.addresses[0], stranger.address()}))
		testkit.Must(t, stranger.cmd.Wait())
	})
	j.meanwhile(func() {})
	j.succeeds()
}

// sendNoise writes what is not libfabric's protocol to PE 0's port, if it has one.
func sendNoise(t *testing.T, j job) {
	port := binary.BigEndian.Uint16(j.addresses[0][6:]) // in a sockaddr, after the protocol's digest
	for _, noise := range []string{"true", "echo GET / HTTP/1.0", "head -c 100000 /dev/zero", "yes | head -c 100000"} {
		output, err := j.Command(j.Names[2], "bash", "-c", fmt.Sprintf("%s >/dev/tcp/%s/%d", noise, j.Names[0], port)).CombinedOutput()
		t.Logf("%s: %v %s", noise, err, output) // a reset is as good an outcome as any
	}
}

// recorder is a transport that keeps the last packet.
type recorder struct {
	rma.Transport
	packet []byte
}

func (r *recorder) Send(_ int, packet []byte) bool {
	r.packet = slices.Clone(packet)
	return true
}

func tryWithoutTheSecret(t *testing.T, p *pe) {
	var put recorder
	e := rma.New(1, []int32{0, 1}, &put, nil)
	e.Expose(0, p.control)
	e.Write(0, mem.Bytes(mem.One(p.word(1))), []byte("stranger"))
	e.Flush()

	sizes := []int{32 + len(put.packet), 0, 1, 31, 32, 33, 4096, 32 + rma.MaxPacket, 33 + rma.MaxPacket, 100 << 10, 1 << 20}
	for range 40 { // more than the target has buffers
		sizes = append(sizes, 33+rma.MaxPacket)
	}
	for _, size := range sizes {
		if !p.network.SendRaw(0, put.packet, size) {
			t.Fatalf("could not send %d bytes", size)
		}
	}
	for key := range uint64(3) {
		p.network.TransferRaw(0, true, []byte("stranger"), 128, key)
		if got := p.network.TransferRaw(0, false, make([]byte, 8), 2048, key); bytes.Contains(got, []byte("s")) {
			t.Errorf("key %d read %q", key, got)
		}
	}
}
