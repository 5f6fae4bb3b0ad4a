package park

import (
	"testing"
	"time"
)

// lastBackoff reports twenty slow yields, each a gap after the last back-off has ended,
// and returns the length of the final one.
func lastBackoff(gap time.Duration, fastYields int64) (length time.Duration) {
	var b yieldBackoff
	now := time.Hour
	for range 20 {
		began := now + gap
		now = began + 4*time.Millisecond
		b.recordSlowYield(began, now, fastYields)
		b.recordSlowYield(began, now+time.Microsecond, 0) // another PE, held up by the same slice
		length = time.Duration(b.until.Load()) - now
		now += length
	}
	return length
}

func TestBackoffGrowsOnlyBesideABusyNeighbour(t *testing.T) {
	for _, c := range []struct {
		name       string
		gap        time.Duration
		fastYields int64
		want       time.Duration
	}{
		{"slow again at once", 0, 2, maxBackoff},
		{"slow now and then", repeatWithin, 2, minBackoff},
		{"slow often, among many fast ones", 0, quietAfter, minBackoff},
	} {
		if got := lastBackoff(c.gap, c.fastYields); got != c.want {
			t.Errorf("%s: the back-off lasts %v, want %v", c.name, got, c.want)
		}
	}
}
