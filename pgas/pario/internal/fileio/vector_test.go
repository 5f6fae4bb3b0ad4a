package fileio

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
)

func TestTransferSurvivesShortCallsAndInterrupts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 3*MaxVector*7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, room := range []int{len(data), len(data) - 10} {
		var file []byte
		moody := func(_ int, buffers [][]byte, offset int64) (int, error) {
			if len(buffers) > MaxVector || int(offset) != 100+len(file) {
				t.Fatalf("%d buffers at offset %d", len(buffers), offset)
			}
			if random.IntN(3) == 0 {
				return -1, syscall.EINTR
			}
			all := slices.Concat(buffers...)
			n := min(1+random.IntN(len(all)), room-len(file))
			file = append(file, all[:n]...)
			return n, nil
		}
		n, err := transfer(moody, 0, slices.Collect(slices.Chunk(data, 7)), 100, io.EOF)
		if n != room || !bytes.Equal(file, data[:room]) || errors.Is(err, io.EOF) != (room < len(data)) {
			t.Fatalf("with room for %d: moved %d, error %v", room, n, err)
		}
	}
}
