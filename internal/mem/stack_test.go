package mem

import "testing"

//go:noinline
func argumentIsOffStack(argument [1 << 20]byte, from, to int) bool {
	_, ok := OffStack(argument[from:to])
	return ok
}

var inHeap = make([]byte, 64<<20)

func TestOffStack(t *testing.T) {
	for _, part := range [][2]int{{0, 1 << 20}, {0, 8}, {1<<20 - 8, 1 << 20}} {
		if argumentIsOffStack([1 << 20]byte{}, part[0], part[1]) {
			t.Errorf("bytes %v of an argument count as off the stack", part)
		}
	}
	if same, ok := OffStack(inHeap); !ok || &same[0] != &inHeap[0] || len(same) != len(inHeap) {
		t.Errorf("a slice in the heap gave %d bytes and %v", len(same), ok)
	}
}
