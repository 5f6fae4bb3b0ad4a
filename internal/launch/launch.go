// Package launch is the supervisor that pgasrun, pgas.Main and pgastest share. It
// starts a job's processes, relays their output, and ends them all when one fails.
package launch

import (
	"cmp"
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

// Run runs the job to its end and returns its status. No PE outlives the call.
func (j Job) Run() int { return newConsole(j, signalChannels{}).run() }

// RunInForeground is Run on this process's standard streams and signals.
func (j Job) RunInForeground() int { return j.Foreground().run() }

func (c *Console) run() int {
	if status := c.Open(); status != 0 {
		return status
	}
	s, cause := newSupervisor(c), &failure.Failure{}
	stopMonitor := c.startMonitor()
	s.Run(c.job, func(f *failure.Failure, _ ...string) { cause = cmp.Or(f, cause) })
	stopMonitor()
	return c.Finish(cause, s.Drain)
}
