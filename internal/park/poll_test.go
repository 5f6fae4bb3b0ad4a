package park

import (
	"testing"
	"time"
)

func TestPollSleepsForAFractionOfItsWait(t *testing.T) {
	event := process.silent.Eventcount()
	event.lossy = true
	for waited := time.Duration(0); waited < time.Hour; waited = 2*waited + time.Microsecond {
		sleep := timeout(event, waited, true)
		if sleep > max(waited/10, 50*time.Microsecond) || sleep < min(waited/20, 50*time.Millisecond) || sleep > time.Second/10 {
			t.Errorf("after %v, Poll sleeps for %v", waited, sleep)
		}
	}
}
