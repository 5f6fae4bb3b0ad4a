package park

import (
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

func TestWaitsStopPollingEarlyUnderAQuota(t *testing.T) {
	defer Configure(process.Job)
	for _, oversubscribed := range []bool{false, true} {
		Configure(Job{PEs: 2, Cores: 1, Oversubscribed: oversubscribed, UnderQuota: true, Shared: new(Shared)})
		if yield(host.Now()-100*time.Microsecond, unlimited, func() bool { return true }) {
			t.Errorf("a wait still polls after 100 µs (oversubscribed: %v)", oversubscribed)
		}
	}
}
