package control

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
)

// A fault is something that happens to a link.
type fault struct {
	name  string
	apply func(*link)
	fatal bool
	kind  failure.Kind
}

// A story is the course of a job, as one kind of owner leads it.
type story struct {
	name string
	host func(j *testJob, host int, s *Spoke) // follows Start
	user func(j *testJob)                     // if set, acts once all hosts have started

	fromTheStart bool          // the others start alike, so only what follows is struck
	limit        time.Duration // on silence
	silent       failure.Kind
	goodbyes     bool // the hosts say them, and the hub waits for them
}

// pause is how long a story's suspension or grace period lasts.
const pause = 2 * time.Second

var stories = []story{
	{name: "plain", host: (*testJob).work, fromTheStart: true, limit: timeout, silent: failure.Silent, goodbyes: true},
	{name: "suspended", host: (*testJob).workAfterAPause, user: (*testJob).suspend, limit: timeout, silent: failure.Silent, goodbyes: true},
	{name: "interrupted", host: (*testJob).workUntilKilled, user: (*testJob).interrupt, limit: SuspectAfter + pause, silent: failure.SilentAtEnd, goodbyes: true},
	{name: "leaving", host: (*testJob).joinAndLeave, limit: timeout, silent: failure.Silent},
}

func (s story) faults() []fault {
	return []fault{
		{name: "short cut", apply: holdUp(s.limit-3*time.Second, 0, 1)},
		{name: "cut", apply: holdUp(ages, 0, 1), fatal: true, kind: s.silent},
		{name: "freeze", apply: holdUp(ages, 0), fatal: true, kind: s.silent}, // its kernel still takes bytes
		{name: "kill", apply: func(l *link) { _, _ = l.inner[0].Close(), l.inner[1].Close() }, fatal: true, kind: failure.Disconnected},
	}
}

// exchange is a host's part in an allgather of addresses.
func (j *testJob) exchange(host int, s *Spoke, round byte) (ok bool) {
	all, err := Ask[arrival](s, arrival{Addresses: map[int][]byte{host: {round}, host + 3: {byte(host)}}})
	if err == nil {
		j.want("addresses", all.Addresses, map[int][]byte{0: {round}, 1: {round}, 2: {round}, 3: {0}, 4: {1}, 5: {2}})
		s.refresh()
	}
	return err == nil
}

// work leads a host through a whole job, as pgasrun does.
func (j *testJob) work(host int, s *Spoke) {
	_ = j.exchange(host, s, 0) && j.exchange(host, s, 1)
	s.Finish(nil)
	s.Close()
}

func (j *testJob) suspend() {
	j.hub.Suspend(true)
	time.Sleep(pause)
	j.hub.Suspend(false)
}

func (j *testJob) workAfterAPause(host int, s *Spoke) {
	time.Sleep(pause + 2*ReplyLimit) // Suspend waits for replies
	if j.exchange(host, s, 0) {
		j.locked(func() {
			orders := slices.DeleteFunc(slices.Clone(j.orders[host]), func(m Message) bool { _, stops := m.(Stop); return stops })
			j.want("the orders", orders, "[true false]")
		})
		j.want("a silence is still excused", s.excused.Load(), false)
	}
	s.Finish(nil)
	s.Close()
}

func (j *testJob) interrupt() {
	j.hub.Interrupt(terminated, pause)
	time.Sleep(pause - time.Millisecond)
	j.hub.update(func() { j.want("the state as the grace period ends", j.hub.state, inGrace) })
}

// workUntilKilled fails as a supervisor does when the grace period is over, whatever its PEs wait for.
func (j *testJob) workUntilKilled(host int, s *Spoke) {
	time.AfterFunc(pause, func() {
		s.Finish(&terminated)
		s.Close()
	})
	j.exchange(host, s, 0)
	_ = s.Wait()
}

const lives = 2

// joinAndLeave calls Init and Finalize as a host's first PE does under mpirun, and exits without a goodbye.
func (j *testJob) joinAndLeave(host int, s *Spoke) {
	defer func() { _ = s.stream.Close() }()
	for life := range byte(lives) {
		s.Send(joined(life + 1))
		if !j.exchange(host, s, life) {
			return
		}
		s.Area.Leave(host)
		if s.Leave(host) != nil {
			return
		}
	}
}

// TestEveryFaultAtEveryStep strikes each piece that crosses one host's link in the course of a job.
func TestEveryFaultAtEveryStep(t *testing.T) {
	for _, s := range stories {
		for _, f := range s.faults() {
			for step, struck := 1, true; struck; step++ {
				struck = false // in case -run leaves this step out
				t.Run(fmt.Sprint(s.name, " ", f.name, " ", step), func(t *testing.T) {
					simulate(t, uint64(step), func(j *testJob) { struck = j.strike(s, f, step) })
					if !struck && (step < 15 || s.fromTheStart && step < 40) {
						t.Errorf("the job has only %d steps", step)
					}
				})
			}
		}
	}
}

// strike runs a story with a fault at one step, and reports whether it has so many.
func (j *testJob) strike(s story, f fault, step int) (struck bool) {
	victim, steps := step%len(names), 0
	var started, at time.Time
	j.beforePiece = func(l *link) {
		// Time moves only when all wait, so by then the user has begun to act.
		counts := s.fromTheStart || !started.IsZero() && time.Now().After(started)
		if counts && slices.Index(j.links, l) == victim {
			if steps++; steps == step {
				at = time.Now()
				f.apply(l)
			}
		}
	}
	owners := j.connect(func(host int, spoke *Spoke) {
		if spoke.Start(config.Defaults(), "") == nil {
			s.host(j, host, spoke)
		}
	})
	if !s.fromTheStart {
		j.hub.update(func() { j.hub.await(func() bool { return j.hub.started }) })
		j.locked(func() { started = time.Now() })
	}
	if s.user != nil {
		owners.Go(func() { s.user(j) })
	}
	failures := j.end(s)

	// A host that is cut off while it is suspended waits for its link, so the hosts' time counts only otherwise.
	over, excused := time.Now(), j.spokes[victim].excused.Load()
	if owners.Wait(); !excused {
		over = time.Now()
	}
	j.locked(func() { struck, j.beforePiece = !at.IsZero(), nil })
	limit := timeout + 3*time.Second
	if s.user != nil {
		limit += pause + 2*ReplyLimit
	}
	if struck && over.Sub(at) > limit {
		j.t.Errorf("the end took %v", over.Sub(at))
	}
	j.judge(s, f, names[victim], failures)
	return struck
}

// end does the hub's owner's part, and returns all that it would report.
func (j *testJob) end(s story) (failures []failure.Failure) {
	h := j.hub
	hung := time.AfterFunc(2*ages, func() { h.Fail(*failure.New(1, "the job hangs")) })
	defer hung.Stop()
	h.update(func() {
		h.await(func() bool {
			return h.state >= ended || !s.goodbyes && !slices.ContainsFunc(h.hosts, func(s spokeState) bool { return !s.gone })
		})
		h.end(failure.Failure{}) // nothing else ends a job that all have left
	})
	cause := <-h.Ended()
	h.Stop(cause, NoLimit)
	if s.goodbyes {
		failures = h.Drain()
	}
	h.Close()
	return slices.DeleteFunc(append(failures, cause), func(f failure.Failure) bool { return f == failure.Failure{} || f == terminated })
}

// judge requires that only a fatal fault fails the job, in the victim's name. One that
// has no effect must have come after all that the victim had to say.
func (j *testJob) judge(s story, f fault, victim string, failures []failure.Failure) {
	switch {
	case len(failures) == 0:
		j.hub.update(func() {
			for host, state := range j.hub.hosts {
				j.want(names[host]+" has got to the end", s.goodbyes && state.finished || state.leaves == lives, true)
			}
		})
	case len(failures) > 1 || !f.fatal || failures[0].Host != victim || failures[0].Kind != f.kind:
		j.t.Errorf("a %s of %s gives %q", f.name, victim, failures)
	}
	j.locked(func() {
		if len(j.said) > 1 || len(j.said) == 1 && !strings.HasPrefix(j.said[0], "warning: "+victim+" has been silent for 10s") {
			j.t.Errorf("the hub said %q", j.said)
		}
	})
}
