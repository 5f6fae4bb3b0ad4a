//go:build !pgasportable

package rma

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm is a timer that can be put off without waking the thread that waits for it, as Go's cannot.
// The wait goes through the netpoller. A thread that blocked would have its P taken by sysmon,
// which then interrupts the PE some sixty times.
type alarm struct {
	fd   int
	file *os.File
}

// newAlarm returns nil if the system has none to give.
func newAlarm() *alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil
	}
	return &alarm{fd, os.NewFile(uintptr(fd), "alarm")}
}

// set replaces the last setting, even if that has gone off. The time must be positive.
func (a *alarm) set(after time.Duration) {
	_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}, nil) // fails only on bad arguments
}

func (a *alarm) wait() {
	var count [8]byte
	_, _ = a.file.Read(count[:]) // a wait that fails only ends early
}
