//go:build libfabric && cgo

package ofi

import (
	"testing"

	"github.com/goshmem/goshmem/internal/mem"
)

// No message may crash the decoder, and one without the token may change nothing.
// Each input is two messages, so that one can overtake the other.
func FuzzFrames(f *testing.F) {
	secret := newToken([]byte("the secret of a fuzzed job"))
	frame := func(h header, body int) []byte { return append(mem.Bytes(mem.One(&h)), make([]byte, body)...) }
	for k := range kind(6) {
		for _, body := range []int{0, 8, 33} {
			f.Add(frame(header{secret, 1, k, 1}, body), frame(header{secret, 1, k, 0}, body))
			f.Add(frame(header{secret, 2, k, 0}, body), frame(header{token{}, 1, k, 0}, body))
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		n := &Network{token: secret, addresses: make([][]byte, 2), peers: map[int]*peer{0: {pe: 0}, 1: {pe: 1}}}
		genuine, taken := 0, 0
		for _, message := range [][]byte{first, second} {
			aligned := mem.Bytes(make([]uint64, len(message)/8+1))
			if len(message) >= headerSize && token(message) == secret {
				genuine++
			}
			n.receive(aligned[:copy(aligned, message)], func(int, []byte) {})
		}
		for _, p := range n.peers {
			taken += int(p.received) + len(p.early)
		}
		if taken > genuine {
			t.Errorf("took %d frames, of which %d had the token", taken, genuine)
		}
	})
}
