//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
)

// wakeups has one eventcount on each PE for all its symmetric memory. A Go program has one
// for each object, but C knows only addresses.
var wakeups park.EventcountRow

// describedByC stands where a wait's description is needed: reports ask program instead.
func describedByC() string { return "" }

// spinPolls tells C how long to spin by itself. It must come here at once to poll the
// network, and for the wait to be in a trace.
func spinPolls() C.int {
	if j := job.Current; j.RMA.Distributed() || j.Recorder != nil {
		return 1
	}
	return C.int(park.SpinPolls())
}

//export go_wait
func go_wait(condition *C.struct_condition) C.int {
	defer reportPanic()
	holds := func() bool { return bool(C.condition_holds(condition)) }
	event := wakeups.Eventcount(self.Rank())
	if profile.Observed() {
		call := profile.Begin(routine())
		call.Peer, _ = park.UntilWritten(context.Background(), event, holds, describedByC) // never cancelled
		call.Finish()
	} else {
		park.Wait(diag.ForAnything, event, holds, describedByC)
	}
	diag.NoteProgress()
	return spinPolls()
}

//export go_wake
func go_wake(pe C.int) { wakeups.Notify(int(pe)) }
