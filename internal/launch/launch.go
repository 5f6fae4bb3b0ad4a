// Package launch is the supervisor that pgasrun, pgas.Main and pgastest share. It
// starts a job's processes, relays their output, and ends them all when one fails.
package launch

import (
	"io"
	"os"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
)

// Job says what to run.
type Job struct {
	PEs  int
	Path string   // empty for the program that is running
	Args []string // with the program's name first
	Env  []string // added to the supervisor's own
	Dir  string

	Stdin          *os.File // PE 0's
	Stdout, Stderr io.Writer

	Tag     bool          // start each line with its PE
	Bind    bool          // give each PE its own cores
	Timeout time.Duration // 0 for none

	// Debugger is a command with a full path, to put before the program on PE
	// Debugged. That PE has the terminal to itself.
	Debugger []string
	Debugged int

	signalChannels
	first int // the lowest rank, which is 0 unless the job has other hosts
}

// The exit statuses that do not come from a PE, as the shell and timeout(1) use them.
const (
	StatusFailed   = 1
	StatusUsage    = 2
	StatusTimedOut = 124
	StatusCannot   = 126
	StatusNotFound = 127
	statusSignal   = 128
)

// Dir and Args are the process's own as it started, before its code changed them.
var (
	Dir, _ = os.Getwd()
	Args   = slices.Clone(os.Args)
)

// RunInForeground runs the job on this process's standard streams and signals,
// and returns the status to exit with.
func (j Job) RunInForeground() int { return j.inForeground().Run() }

func (j Job) inForeground() Job {
	j.Stdin, j.Stdout, j.Stderr = os.Stdin, os.Stdout, os.Stderr
	if sameFile(os.Stdout, os.Stderr) {
		j.Stdout = j.Stderr
	}
	j.signalChannels = catchSignals()
	return j
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Failure is the cause of a job's end.
type Failure = failure.Failure

// completed is the end of PEs that have all ended well. Exit(0) has the same status.
var completed = &Failure{}
