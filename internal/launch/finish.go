package launch

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/report"
)

// A job that ends by itself waits for the reader of its output, as any program
// does. After a signal or the timeout, it waits only within these limits.
const (
	stuckAfter = time.Second     // for one write
	maxFlush   = 5 * time.Second // for all of them
)

// finish relays the remaining output, prints the supervisor's messages and returns the status.
func (s *supervisor) finish(result *Failure, env config.Settings, drain func() error, awaitMonitor func()) int {
	var messages []string // collected, so that a stuck reader cannot cost the trace
	collect := func(text string) { messages = append(messages, text) }

	var lost error
	drained := s.flush(func() { lost = drain() }, s.output.stdout, s.output.stderr)
	switch {
	case !drained:
		collect("the rest of the job's output is lost: its reader did not take it in time")
		if result.Status == 0 {
			result = s.cutoff
		}
	case lost != nil:
		collect("the rest of the job's output is lost: " + lost.Error())
		result = new(*result)
		result.Status = cmp.Or(result.Status, StatusFailed)
	case len(s.output.broken) > 0 && result.Status == 0:
		result = brokenOutput(<-s.output.broken)
	}
	messages = append(messages, s.warnings...)
	status := report.End(s.area, env, *result, collect)
	s.flush(func() {
		awaitMonitor() // it reads the area, and may be stuck writing too
		s.area.Close()
		for _, text := range messages {
			s.output.say(text)
		}
	}, s.output.stderr)
	return status
}

// refuse reports why no job starts.
func (s *supervisor) refuse(status int, err error) int {
	s.flush(func() { s.output.say(err.Error()) }, s.output.stderr)
	return status
}

// flush runs write, which writes to the given sinks, and reports whether it
// finished. A write cannot be cancelled, so one that is given up stays blocked
// until the process exits.
func (s *supervisor) flush(write func(), to ...*sink) (finished bool) {
	done := make(chan struct{})
	go func() {
		write()
		close(done)
	}()
	for s.cutoff == nil {
		select {
		case <-done:
			return true
		case sig := <-s.signals:
			s.cutoff = endedBy(sig.(syscall.Signal))
		case <-s.timeout:
			s.cutoff = failure.New(StatusTimedOut, "the job timed out after %v, waiting for the reader of its output", s.Timeout)
		}
	}
	limit, checks := time.After(maxFlush), time.Tick(stuckAfter/4)
	for {
		select {
		case <-done:
			return true
		case <-limit:
			return false
		case <-checks:
			if slices.ContainsFunc(to, func(k *sink) bool { return k.stuck(stuckAfter) }) {
				return false
			}
		}
	}
}
