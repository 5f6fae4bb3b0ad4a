//go:build libfabric && cgo

package ofi

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

func testKeys(t testing.TB, salt string, plain bool) *keys {
	k, err := newKeys([]byte("the secret of a test's job"), []byte(salt), plain)
	if err != nil {
		t.Fatal(err)
	}
	return &k
}

func sealed(k *keys, key *streamKey, h header, to int, body []byte) []byte {
	frame := make([]byte, headerSize+len(body)+trailerSize)
	*headerOf(frame) = h
	k.seal(key, to, frame, body)
	return frame
}

// The body is zeros, so equal ciphertexts would show that a key and a nonce had served twice.
func TestNoTwoFramesShareAKeystream(t *testing.T) {
	seen, body := map[string]bool{string(make([]byte, 16)): true}, make([]byte, 16)
	for _, salt := range []string{"one run", "another"} {
		for _, pair := range [][2]int{{0, 1}, {1, 0}, {0, 2}, {2, 1}, {1, 11}, {11, 1}} {
			var sending, receiving streamKey
			k := testKeys(t, salt, false)
			for _, sequence := range []uint64{0, 1, framesPerKey, framesPerKey - 1, 1 << 32, 1<<32 + 1} {
				before := sending.aead
				frame := sealed(k, &sending, header{sequence: sequence, from: uint16(pair[0])}, pair[1], body)
				text := string(frame[headerSize:][:len(body)])
				if seen[text] || sequence == framesPerKey && sending.aead == before {
					t.Errorf("frame %d of %v reuses a keystream, or an old block's key", sequence, pair)
				}
				seen[text] = true
				if !k.open(&receiving, pair[1], frame) || !bytes.Equal(frame[headerSize:][:len(body)], body) {
					t.Errorf("frame %d of %v does not open", sequence, pair)
				}
			}
		}
	}
}

// No message may crash the decoder, and one that was not sealed with the secret may change nothing.
// Each input is two messages, so that one can overtake the other. Those that are marked get sealed.
func FuzzFrames(f *testing.F) {
	for k := range releaseFrame + 2 {
		for _, body := range []int{0, 8, 33} {
			frame := func(from uint16, sequence uint64) []byte {
				return sealed(testKeys(f, "another run", false), new(streamKey), header{sequence, 0, from, k}, 0, make([]byte, body))
			}
			f.Add(frame(1, 1), true, frame(1, 0), true, body == 8)
			f.Add(frame(2, 0), true, frame(1, 0), false, body == 8)
		}
	}
	f.Fuzz(func(t *testing.T, first []byte, sealFirst bool, second []byte, sealSecond, plain bool) {
		n := &Network{keys: *testKeys(t, "", plain), peers: []*peer{{pe: 0, held: new(operation)}, {pe: 1, held: new(operation)}}} // so no answer is sent
		genuine, taken := 0, 0
		for i, message := range [][]byte{first, second} {
			message = append(make([]byte, 0, 64), message...) // aligned
			if []bool{sealFirst, sealSecond}[i] && len(message) >= headerSize+trailerSize {
				n.keys.seal(new(streamKey), 0, message, slices.Clone(message[headerSize:len(message)-trailerSize]))
				genuine++
			}
			n.receive(message, func(int, []byte) {})
		}
		for _, p := range n.peers {
			taken += int(p.received) + len(p.early)
		}
		if taken > genuine {
			t.Errorf("took %d frames, of which %d were genuine", taken, genuine)
		}
	})
}

// The nanoseconds that encryption adds to a hop, and its limit on a stream.
func BenchmarkSealAndOpen(b *testing.B) {
	for _, size := range []int{48, MaxPacket} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var key streamKey
			k, body, frame := testKeys(b, "", false), make([]byte, size), make([]byte, headerSize+size+trailerSize)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				if k.seal(&key, 0, frame, body); !k.open(&key, 0, frame) {
					b.Fatal("the frame does not open")
				}
			}
		})
	}
}
