//go:build libfabric && cgo

package ofi_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/testkit"
)

// The stranger claims to be PE 1, which has sent nothing yet, so only the secret is wrong.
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
	eachMode(t, func(t *testing.T, plain bool) {
		j := startJob(t, testkit.NewHosts(t, 3), setup{Size: 2, Plain: plain})
		j.meanwhile(func() {
			sendNoise(t, j)
			stranger := start(t, j.Hosts, 2, setup{Rank: 1, Size: 2, Plain: plain, Secret: "the secret of another job"})
			stranger.gathered()
			testkit.Must(t, stranger.toPE.Encode(j.greetings))
			testkit.Must(t, stranger.toPE.Encode([][]byte{j.addresses[0], stranger.gathered()}))
			testkit.Must(t, stranger.cmd.Wait())
		})
		j.meanwhile(func() {})
		j.succeeds()
	})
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

// addition returns a packet that adds 1 to a word of PE 0.
func (p *pe) addition(word int) []byte {
	var r recorder
	e := rma.New(1, []int32{0, 1}, &r, nil)
	e.Expose(0, p.control)
	e.Apply(0, p.word(word), rma.Atomic{Op: rma.Add, Value: 1})
	e.Flush()
	return r.packet
}

func (p *pe) sendRaw(t *testing.T, messages ...[]byte) {
	for _, message := range messages {
		if !p.network.SendRaw(0, message) {
			t.Fatalf("could not send %d bytes", len(message))
		}
	}
}

func tryWithoutTheSecret(t *testing.T, p *pe) {
	frame := p.network.Frame(0, 0, p.addition(1))
	p.sendRaw(t, p.network.Frame(0, 1, p.addition(1)))
	sizes := []int{len(frame), 0, 1, 31, 32, 33, 4096, 32 + rma.MaxPacket, 33 + rma.MaxPacket, 100 << 10, 1 << 20}
	for range 40 { // more than the target has buffers
		sizes = append(sizes, 33+rma.MaxPacket)
	}
	for _, size := range sizes {
		p.sendRaw(t, slices.Concat(frame, make([]byte, size))[:size])
	}
	for key := range uint64(3) {
		p.network.TransferRaw(0, true, []byte("stranger"), 128, key)
		if got := p.network.TransferRaw(0, false, make([]byte, 8), 2048, key); bytes.Contains(got, []byte("s")) {
			t.Errorf("key %d read %q", key, got)
		}
	}
}

func flip(frame []byte, at int) []byte {
	frame = slices.Clone(frame)
	frame[at] ^= 1
	return frame
}

// PE 1 does to its own frames what somebody on the link could. Two of them are genuine.
func TestForgedAndRepeatedFramesHaveNoEffect(t *testing.T) {
	asPE(t, func(p *pe) {
		if p.Rank == 1 {
			first, second := p.network.Frame(0, 0, p.addition(1)), p.network.Frame(0, 1, p.addition(1))
			for at := range first {
				p.sendRaw(t, flip(first, at))
			}
			p.sendRaw(t, p.network.Frame(1, 0, p.addition(2)), first[:len(first)-8], slices.Concat(second[:16], first[16:]))
			p.sendRaw(t, second, second, first, first, second)
			p.network.Skip(0)
			p.network.Skip(0)
		}
		p.Start()
		p.pause()
		p.barrier()
		testkit.Equal(t, "the words", [...]uint64{p.Exchange(0, p.word(1), rma.Atomic{}), p.Exchange(0, p.word(2), rma.Atomic{})}, [...]uint64{2, 0})
		p.leave()
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2})
	j.meanwhile(func() {})
	j.succeeds()
}

// Frames go on coming after the changed one, so the link is never silent.
func TestAChangedFrameIsNotUsedAndEndsTheJob(t *testing.T) {
	asPE(t, func(p *pe) {
		if p.pause(); p.Rank == 0 {
			p.pollUntil(func() bool { return false }, func([]byte) { fmt.Println("a packet was delivered") })
		}
		p.sendRaw(t, flip(p.network.Frame(0, 0, p.addition(1)), 20))
		for {
			p.network.Skip(0)
			p.network.SendRaw(0, p.network.Frame(0, 0, p.addition(1)))
			time.Sleep(10 * time.Millisecond)
		}
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2, Timeout: time.Second})
	j.meanwhile(func() {})
	j.pes[0].failsWith("a frame from PE 1 to PE 0 was changed or lost")
}

// If the provider's refusal were passed on, the caller could offer another body for the same nonce.
func TestARefusedFrameIsSentAsItWasSealed(t *testing.T) {
	asPE(t, func(p *pe) {
		p.pause()
		if p.Rank == 1 {
			packet := []byte("packet 1")
			testkit.Equal(t, "taken", p.network.Send(0, packet), true)
			packet[7] = '2'
			p.network.Poll(nil)
			taken := p.network.Send(0, packet)
			testkit.Equal(t, "taken behind a refused frame", taken, p.network.Connected(0))
			p.pause()
			p.pollUntil(func() bool { return taken || p.network.Send(0, packet) }, nil)
		} else {
			p.pause()
			p.pollUntil(func() bool { return p.got == 2 }, func(b []byte) { testkit.Equal(t, "a packet", string(b), fmt.Sprint("packet ", p.got)) })
		}
		p.network.Drain(nil)
	})
	t.Parallel()
	j := startJob(t, testkit.NewHosts(t, 2), setup{Size: 2})
	j.meanwhile(func() {})
	j.meanwhile(func() {})
	j.succeeds()
}
