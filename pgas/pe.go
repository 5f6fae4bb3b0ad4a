package pgas

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/heap"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// PE is the calling process's part in the job.
type PE struct {
	job   *job.Job
	world *team.Team
	node  *team.Team // the world, if that has one node
	heap  *heap.Heap
	inits int // not yet undone by Finalize

	waiters       waiterPool
	stopObservers func()
	stopProfiles  func() error
}

// Rank returns the PE's number, from 0 to Size()-1.
func (pe *PE) Rank() int { return pe.job.Rank }

// Size returns the number of PEs.
func (pe *PE) Size() int { return pe.job.Size }

// String describes the PE, as in "PE 1 of 4".
func (pe *PE) String() string { return fmt.Sprintf("PE %d of %d", pe.Rank(), pe.Size()) }

// World returns the team of all PEs, in which team ranks are PE numbers.
func (pe *PE) World() *Team { return (*Team)(pe.world) }

// Shared returns the team of the PEs on the caller's node, whose memory Direct can
// reach. In a job of one node, that is the world itself.
func (pe *PE) Shared() *Team { return (*Team)(pe.node) }

// Interactive reports whether the job's standard error is a terminal. A PE cannot
// tell from its own, which is a pipe to the launcher.
func (pe *PE) Interactive() bool { return pe.job.Area.Interactive }

// Barrier completes the caller's writes, as Quiet does, and waits for all PEs.
func (pe *PE) Barrier() { pe.World().Barrier() }

// Fence makes earlier writes reach each PE before later writes to it do. Writes
// are puts, atomics, signals, and stores through Local and Direct, from any
// goroutine, that happen before the call.
func (pe *PE) Fence() {
	mem.RaceRelease()
	mem.ReleaseFence()
	pe.job.RMA.Fence()
}

// Quiet completes earlier writes, as Fence defines them, and non-blocking gets.
// Nothing that the caller does afterwards, not even a read, comes before them.
func (pe *PE) Quiet() {
	mem.RaceRelease()
	mem.FullFence()
	pe.job.RMA.Quiet()
}

// QuietOn is Quiet for the transfers to and from some PEs, given by world rank.
func (pe *PE) QuietOn(pes ...int) {
	for _, target := range pes {
		if target < 0 || target >= pe.Size() {
			panic(fmt.Sprintf("pgas: QuietOn(%d): no such PE in a job of %d", target, pe.Size()))
		}
	}
	mem.RaceRelease()
	mem.FullFence()
	pe.job.RMA.QuietOn(pes)
}

// Exit ends every PE, whatever it is doing. The job's status is code, from 0 to 255.
func (pe *PE) Exit(code int) {
	if code < 0 || code > 255 {
		panic(fmt.Sprintf("pgas: Exit(%d): a status is from 0 to 255", code))
	}
	for _, file := range process.teams.AbandonResources() {
		diag.Say(fmt.Sprintf("warning: %v was not closed or committed before Exit, so writes to it may be lost", file))
	}
	report := ""
	if code != 0 {
		report = fmt.Sprintf("PE %d called Exit(%d)", pe.Rank(), code)
	} else if process.teams.HoldsItems() {
		diag.Say(fmt.Sprintf("warning: PE %d called Exit(0) before dist.Drain, so items of a mailbox or a map may be lost", pe.Rank()))
	}
	pe.job.End(code, report)
}

// ownErrorsFirst delays the report of a deadlock in Close. Its usual cause is another
// PE's error, which that PE is about to report, and only the first report shows.
const ownErrorsFirst = 2 * time.Second

// Abort prints err and ends the job with status 1.
func (pe *PE) Abort(err error) {
	// The warnings are part of the report, so that they show once however many PEs fail.
	report := []string{fmt.Sprint(err)}
	for _, file := range process.teams.AbandonResources() {
		report = append(report, fmt.Sprintf("pgas: warning: %v was not closed or committed, so writes to it may be lost", file))
	}
	if deadlock := process.teams.Deadlock(); deadlock != nil && errors.Is(err, deadlock) {
		time.Sleep(ownErrorsFirst)
	}
	pe.job.Fail(strings.Join(report, "\n"))
}
