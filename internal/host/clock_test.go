package host

import (
	"testing"
	"time"
)

// Test hosts share one clock, so only this shows that another is corrected for.
func TestClockOffsetTrustsTheShortestTrip(t *testing.T) {
	const ahead = -37 * time.Hour
	now, delays := time.Duration(1e18), []time.Duration{9e6, 4e6, 7e6, 200, 5e6, 6e6, 8e6, 3e6}
	offset := ClockOffset(func() time.Duration { return now }, func() time.Duration {
		now, delays = now+delays[0], delays[1:]
		reading := now + ahead
		now += 100
		return reading
	})
	if want := ahead + 50; offset != want { // wrong by half of the trip's asymmetry
		t.Errorf("the offset is %v, want %v", offset, want)
	}
}
