package launch

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/shm"
)

// silentSupervisor returns a supervisor that drops its PEs' output.
func silentSupervisor(t *testing.T, pes int) *Supervisor {
	t.Helper()
	area, err := shm.Create(pes, config.Defaults(), false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(area.Close)
	return newSupervisor(&Console{Area: area, Streams: Streams{Write: func(Stream, []byte) {}}})
}

// The mode is shared by all processes that hold the pipe, so the supervisor's is the PEs'.
func TestTheParentDeathPipeStaysNonBlocking(t *testing.T) {
	s := silentSupervisor(t, 2)
	s.Run(Job{Path: "/bin/sh", Args: []string{"sh", "-c", ""}}, func(*failure.Failure, ...string) {
		pipe := s.spawner.passed[len(s.spawner.passed)-1]
		if flags, err := unix.FcntlInt(pipe.Fd(), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK == 0 {
			t.Errorf("its flags are %#x (%v)", flags, err)
		}
	})
	s.Drain()
}
