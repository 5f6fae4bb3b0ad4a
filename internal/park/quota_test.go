package park

import (
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

func TestWaitsStopPollingEarlyUnderAQuota(t *testing.T) {
	defer Configure(process.Job)
	for _, oversubscribed := range []bool{false, true} {
		Configure(Job{PEs: 2, Oversubscribed: oversubscribed, UnderQuota: true, Backoff: new(YieldBackoff)})
		if yield(host.Now()-100*time.Microsecond, func() bool { return true }) {
			t.Errorf("a wait still polls after 100 µs (oversubscribed: %v)", oversubscribed)
		}
	}
}
