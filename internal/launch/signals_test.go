package launch

import (
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
)

// At Ctrl-Z a node stops itself as soon as Signal has returned, and Run's goroutine with it.
// Here that goroutine is held up instead, by the exit of the last PE.
func TestPEsStopWithoutTheSupervisorsGoroutine(t *testing.T) {
	s := silentSupervisor(t, 2)
	var status syscall.WaitStatus
	s.OnCleanExit = func(int) {
		defer s.Kill()
		s.Signal(syscall.SIGSTOP)
		for start, pid := time.Now(), 0; pid <= 0 && time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
			pid, _ = syscall.Wait4(s.children[0].Process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		}
	}
	s.Run(Job{Path: "/bin/sh", Args: []string{"sh", "-c", `[ $PGAS_RANK = 1 ] || exec sleep 3600`}}, func(*failure.Failure, ...string) {})
	s.Drain()
	if status&0xff != 0x7f { // Stopped leaves SIGSTOP out on BSD
		t.Errorf("PE 0 has not stopped: its status is %#x", status)
	}
}
