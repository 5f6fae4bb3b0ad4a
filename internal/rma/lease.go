package rma

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/park"
)

// A lease keeps the progress goroutine from looking in while the program does little but wait.
// Each look stops the PE for tens of microseconds, and with it every PE that waits for this one.
// The goroutine sleeps until an alarm goes off, which waiters put off for as long as they poll.
// The alarm is always set, so the sleep ends whatever the program turns to.
type lease struct {
	alarm  *alarm      // nil if there can be no lease
	wanted atomic.Bool // a waiter has asked for one since the last began
	runs   atomic.Bool
}

const leaseFor = park.KeepPollingEvery + time.Millisecond

// KeepPolling tells the progress goroutine that waiters are still polling.
func (e *Endpoint) KeepPolling() {
	if e.lease.runs.Load() {
		e.lease.alarm.set(leaseFor)
	} else {
		e.lease.wanted.Store(true)
	}
}

// sleepOut starts a lease, and returns at its end. This stores runs and loads unattended, and
// StopPolling does the reverse. So either the sleep does not begin, or end sets the alarm last.
// Another waiter may then put the alarm off again, but only while it polls.
func (l *lease) sleepOut(length time.Duration, unattended *atomic.Bool) {
	l.alarm.set(length)
	l.runs.Store(true)
	if !unattended.Load() {
		l.alarm.wait()
	}
	l.runs.Store(false)
}

func (l *lease) end() {
	if l.runs.Load() {
		l.alarm.set(time.Nanosecond)
	}
}
