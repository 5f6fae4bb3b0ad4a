package sim

import (
	"testing"
	"time"
)

// A flag that follows its data without a Fence must soon come first, by enough for a sleeping reader to wake.
func TestAWriteSoonOvertakesAnother(t *testing.T) {
	for seed := range uint64(10) {
		n, widest := New(0, nil, seed), time.Duration(0)
		for range 100 {
			data, flag := n.delay(), n.delay()
			widest = max(widest, data-flag)
		}
		if widest < time.Millisecond {
			t.Errorf("seed %d: in 100 rounds a flag is at most %v ahead", seed, widest)
		}
	}
}
