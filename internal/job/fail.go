package job

import (
	"context"
	"fmt"
	"time"

	"github.com/goshmem/goshmem/internal/control/report"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/park"
)

// Fail ends the job with status 1, in the name of this PE.
func (j *Job) Fail(cause string) { j.End(1, fmt.Sprintf("PE %d failed: %s", j.Rank, cause)) }

// Where returns a table of what each PE is waiting for.
func (j *Job) Where() string { return report.Where(j.Area) }

// awaitOwnSite is for a goroutine of the library's own, which has no call site to show. The program's
// may be about to record one. It counts checks and not time, so that a pause does not use the wait up.
func (j *Job) awaitOwnSite() {
	hasSite := diag.IsForeign() || diag.Here().String() != "-"
	for checks := 100; !hasSite && checks > 0 && j.Area.Waits[j.Rank].Blocked() == 0; checks-- {
		time.Sleep(10 * time.Millisecond)
	}
}

// FailMismatch ends the job because some PEs, nil for all, disagree about a
// collective call. None of them can pass it, so it waits a while for each to
// record what it called.
func (j *Job) FailMismatch(pes []int, describe func() string) {
	start := host.Now()
	j.awaitOwnSite()
	// This allows for a member that is still computing or has no core, and amply for the naps before a wait is recorded.
	timeout := 5*time.Second + diag.NapTime(j.Size)*3/2
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	diag.RecordWait(host.Now(), describe)
	var table string
	err := park.Poll(ctx, func() (allWait bool) {
		j.Area.Refresh()
		if report.AllBlocked(j.Area, pes, time.Nanosecond, start) {
			table, allWait = report.Table(j.Area, pes)
		}
		return allWait
	}, nil)
	if err != nil {
		table, _ = report.Table(j.Area, pes) // the rest show as running
	}
	j.End(1, fmt.Sprintf("PE %d found mismatched collectives: all members must make the same calls in the same order\n%s",
		j.Rank, table))
}
