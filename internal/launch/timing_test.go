package launch

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
)

// waitsForNoTimer runs real processes on a fake clock. That moves only once none is
// left and all goroutines are blocked, so load cannot move it, and any delay in the code does.
func waitsForNoTimer(t *testing.T, job func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		job(t)
		if took := time.Since(start); took != 0 {
			t.Errorf("the job's end waited for %v", took)
		}
	})
}

// lastDoes is a job whose other PEs sleep. They end in time for a test to fail, and not hang.
func lastDoes(script string) Job {
	return Job{PEs: 3, Path: "/bin/sh", Args: []string{"sh", "-c", `[ $PGAS_RANK = 2 ] || exec sleep 60; ` + script}, Stdout: io.Discard, Stderr: io.Discard}
}

func TestAPEsDeathEndsTheJobAtOnce(t *testing.T) {
	for script, want := range map[string]int{"kill -KILL $$": 137, "exit 3": 3} {
		waitsForNoTimer(t, func(t *testing.T) {
			if status := lastDoes(script).Run(); status != want {
				t.Errorf("%s gives status %d", script, status)
			}
		})
	}
}

// That is how a failure on another host arrives.
func TestKillEndsThePEsAtOnce(t *testing.T) {
	waitsForNoTimer(t, func(t *testing.T) {
		s := silentSupervisor(t, 3)
		s.OnCleanExit = func(int) { s.Kill() }
		s.Run(lastDoes("exit 0"), func(*failure.Failure, ...string) {})
		s.Drain()
		if sleeper := s.children[0].status(); !sleeper.Signaled() {
			t.Errorf("PE 0 was not killed: its status is %#x", sleeper)
		}
	})
}
