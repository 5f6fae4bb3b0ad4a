//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"context"
	"time"
	"unsafe"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
)

// wakeups has one eventcount on each PE for all its symmetric memory. A Go program has one
// for each object, but C knows only addresses.
var wakeups park.EventcountRow

// describedByC stands where a wait's description is needed: reports ask program instead.
func describedByC() string { return "" }

// waitsInC reports whether C may wait by itself. It can neither poll the network nor record a call in a profile.
func waitsInC() bool { return !job.Current.RMA.Distributed() && !profile.Observed() }

func describeWaits() C.struct_waits {
	return C.struct_waits{
		clock_offset:  C.int64_t(host.ClockOffset(func() time.Duration { return time.Duration(C.monotonic_time()) }, host.Now)),
		backoff_until: (*C.int64_t)(unsafe.Pointer(park.BackoffUntil())),
		progressed:    (*C.uint32_t)(unsafe.Pointer(diag.Progressed())),
	}
}

func renew(plan *C.struct_plan, kind diag.WaitKind) {
	if waitsInC() {
		*mem.As[park.Plan](plan) = park.PlanFor(kind)
	}
}

//export go_note_slow_yield
func go_note_slow_yield(began, ended, yieldsBefore C.int64_t) {
	park.NoteYields(int64(yieldsBefore), time.Duration(began), time.Duration(ended))
}

//export go_note_silent_write
func go_note_silent_write(plan *C.struct_plan) {
	park.NoteSilentWrite()
	renew(plan, diag.ForAnything)
}

//export go_wait
func go_wait(condition *C.struct_condition, plan *C.struct_plan) {
	defer reportPanic()
	holds := func() bool { return bool(C.condition_holds(C.uintptr_t(uintptr(unsafe.Pointer(condition))))) }
	event := wakeups.Eventcount(self.Rank())
	if profile.Observed() {
		call := profile.Begin(routine())
		call.Peer, _ = park.UntilWritten(context.Background(), event, holds, describedByC) // never cancelled
		call.Finish()
	} else {
		park.Wait(diag.ForAnything, event, holds, describedByC)
	}
	diag.NoteProgress()
	renew(plan, diag.ForAnything)
}

//export go_wake
func go_wake(pe C.int) { wakeups.Notify(int(pe)) }
