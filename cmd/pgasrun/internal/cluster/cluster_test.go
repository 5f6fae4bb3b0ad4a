package cluster

import (
	"testing"
	"time"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/testkit"
)

// Test hosts share one clock, so only this shows that another is corrected for.
func TestClockOffsetTrustsTheShortestTrip(t *testing.T) {
	const ahead = -37 * time.Hour
	now, delays := time.Duration(1e18), []time.Duration{9e6, 4e6, 7e6, 200, 5e6, 6e6, 8e6, 3e6}
	offset := host.ClockOffset(func() time.Duration { return now }, func() time.Duration {
		now, delays = now+delays[0], delays[1:]
		reading := now + ahead
		now += 100
		return reading
	})
	testkit.Equal(t, "the offset, wrong by half of the trip's asymmetry", offset, ahead+50)
}

func TestLocate(t *testing.T) {
	hosts := []hostlist.Host{{Name: "a", PEs: 2}, {Name: "b", PEs: 1}}
	for report, want := range map[string]string{
		"":                       "",
		"PE 1 failed\n  PE 2":    "PE 1 failed (on a)\n  PE 2",
		"PE 0 lost PE 2, PE 2":   "PE 0 lost PE 2, PE 2 (on a; PE 2 is on b)",
		"PE 0 failed: PE 3 is 1": "PE 0 failed: PE 3 is 1 (on a)",
	} {
		testkit.Equal(t, report, locate(report, "a", hosts), want)
	}
}
