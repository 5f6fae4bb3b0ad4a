package mem

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCopyCached(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length := range 3*128 + 2 {
		for offset := range 65 {
			src, got := make([]byte, 64+length)[random.IntN(64):][:length], make([]byte, offset+length+64)
			_, _ = rand.NewChaCha8([32]byte{byte(offset)}).Read(src)
			want := bytes.Clone(got)
			copy(want[offset:], src)
			if CopyCached(got[offset:][:length], src); !bytes.Equal(got, want) {
				t.Fatalf("%d bytes at offset %d differ", length, offset)
			}
		}
	}
}

func TestAtomicXor(t *testing.T) {
	narrow, wide := [2]uint32{0b1100, 5}, uint64(0b1100<<40)
	AtomicXor32(&narrow[0], 0b1010)
	AtomicXor64(&wide, 0b1010<<40)
	if narrow != [2]uint32{0b0110, 5} || wide != 0b0110<<40 {
		t.Errorf("got %b and %b", narrow, wide)
	}
}
