package launch

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/report"
)

// A job that ends by itself waits for the reader of its output, as any program
// does. After a signal or the timeout, it waits only within these limits.
const (
	stuckAfter = time.Second     // for one write
	maxFlush   = 5 * time.Second // for all of them
)

// Finish waits for drain, which relays the remaining output. It then prints the launcher's messages and returns the status.
func (c *Console) Finish(result *failure.Failure, drain func()) int {
	var messages []string // collected, so that a stuck reader cannot cost the trace
	collect := func(text string) { messages = append(messages, text) }

	drained := c.flush(func() {
		drain()
		for rank := range c.sources { // a lost host may have left lines open
			c.write(Stream{rank, false}, nil)
			c.write(Stream{rank, true}, nil)
		}
	}, c.stdout, c.stderr)
	switch {
	case !drained:
		collect("the rest of the job's output is lost: its reader did not take it in time")
		if result.Status == 0 {
			result = c.cutoff
		}
	case c.Lost != nil:
		collect("the rest of the job's output is lost: " + c.Lost[0].String())
		result = new(*result)
		result.Status = cmp.Or(result.Status, cmp.Or(c.cutoff, &c.Lost[0]).Status)
	case len(c.broken) > 0 && result.Status == 0:
		result = brokenOutput(<-c.broken)
	}
	messages = append(messages, c.Warnings...)
	status := report.End(c.Area, c.Settings, *result, collect)
	c.flush(func() {
		c.monitoring.Wait()   // it reads the area, and may be stuck writing too
		if c.signals == nil { // or else the process exits next, and the control plane may use the area until then
			c.Area.Close()
		}
		for _, text := range messages {
			c.Say(text)
		}
	}, c.stderr)
	return status
}

// Watch starts a step in the job's end. It returns when that is done, or the cutoff has come.
func (c *Console) Watch(step func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		step()
		close(done)
	}()
	if c.cutoff != nil {
		return done
	}
	select {
	case <-done:
		return done
	case sig := <-c.signals:
		c.cutoff = EndedBy(sig.(syscall.Signal))
	case <-c.timeout:
		c.cutoff = failure.New(StatusTimedOut, "the job timed out after %v, waiting for the reader of its output", c.job.Timeout)
	}
	if c.OnCutoff != nil {
		c.OnCutoff()
	}
	return done
}

// flush runs write, which writes to the given sinks, and reports whether it
// finished. A write cannot be cancelled, so one that is given up stays blocked
// until the process exits.
func (c *Console) flush(write func(), to ...*sink) (finished bool) {
	done := c.Watch(write)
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
