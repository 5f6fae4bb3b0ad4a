package mem

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCopyMatchesBuiltIn(t *testing.T) {
	for _, size := range []int{0, 9, bypassFrom - 1, bypassFrom, longestCopy + 3, cachedUpTo() + 129} {
		for _, offsets := range [][2]int{{3, size + 64}, {size + 64, 0}, {0, 5}, {5, 0}} { // the last two overlap
			got := make([]byte, 2*size+128)
			_, _ = rand.NewChaCha8([32]byte{}).Read(got)
			want := bytes.Clone(got)
			copy(want[offsets[0]:][:size], want[offsets[1]:])
			if Copy(got[offsets[0]:][:size], got[offsets[1]:][:size]); !bytes.Equal(got, want) {
				t.Fatalf("%d bytes at %v differ", size, offsets)
			}
		}
	}
}
