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

// FailMismatch ends the job because some PEs, nil for all, disagree about a
// collective call. None of them can pass it, so it waits a while for each to
// record what it called.
func (j *Job) FailMismatch(pes []int, describe func() string) {
	// This allows for a member that is still computing or has no core, and amply for the naps before a wait is recorded.
	timeout := 5*time.Second + diag.NapTime(j.Size)*3/2
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	diag.RecordWait(host.Now(), describe)
	var table string
	err := park.Poll(ctx, func() (allWait bool) {
		j.Area.Refresh()
		if report.AllBlocked(j.Area, pes, time.Nanosecond) { // a member may still wake, and move on to its next wait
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
