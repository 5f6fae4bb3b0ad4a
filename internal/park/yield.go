package park

import (
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

const (
	contextSwitch = 2 * time.Microsecond // a longer yield ran another thread, which spinning would delay
	unlimited     = -1
)

// yield gives up the core until ready holds, which it reports. It stops sooner if so many
// turns have gone to other threads, or it is time to park, or the job backs off.
func yield(start time.Duration, turns int, ready func() bool) bool {
	if !process.yields {
		return false
	}
	backoff := &process.Shared.backoff
	now := host.Now()
	for yields := 1; turns != 0 && now-start < process.parkAfter && backoff.mayYield(now); yields++ {
		if yields%4 == 0 {
			gosched()
			now = host.Now()
		}
		began := now
		yieldCore()
		now = host.Now()
		busy := noteYield(began, now)
		if ready() {
			return true
		}
		if !busy {
			continue
		}
		turns--
		// The only other PE on this core has just run out of work, so polling delays nobody.
		if process.twoToACore {
			if spin(now, contextSwitch, ready) {
				return true
			}
			now += contextSwitch
		}
	}
	return false
}

// noteYield learns from the length of a yield, and reports whether it ran another thread.
func noteYield(began, ended time.Duration) (busy bool) {
	if ended-began >= process.slowYield {
		process.Shared.backoff.recordSlowYield(began, ended, process.fastYields.Swap(0))
	} else {
		process.fastYields.Add(1)
	}
	busy = ended-began > contextSwitch
	if busy != process.coreBusy.Load() {
		process.coreBusy.Store(busy)
	}
	return busy
}
