package control

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/shm"
)

const (
	timeout = time.Minute
	ages    = 3 * timeout
)

// A link joins a spoke to the hub by two pipes, with a seeded delay for each piece between them.
type link struct {
	hubsEnd, spokesEnd net.Conn
	inner              [2]net.Conn
	downUntil          [2]atomic.Int64 // for what goes to the hub, and to the spoke
}

func (j *testJob) newLink() *link {
	l := new(link)
	l.hubsEnd, l.inner[0] = net.Pipe()
	l.spokesEnd, l.inner[1] = net.Pipe()
	for to := range l.inner {
		random := rand.New(rand.NewPCG(j.random.Uint64(), 0))
		j.running.Go(func() {
			defer func() { _ = l.inner[to].Close() }()
			for buffer := make([]byte, 4096); ; {
				n, err := l.inner[1-to].Read(buffer)
				time.Sleep(time.Duration(random.IntN(1 << random.IntN(22))))
				j.step(l)
				time.Sleep(time.Until(time.Unix(0, l.downUntil[to].Load()))) // not even a close gets through
				if _, errWrite := l.inner[to].Write(buffer[:n]); err != nil || errWrite != nil {
					return
				}
			}
		})
	}
	return l
}

// A fault is something that happens to a link.
type fault struct {
	name  string
	apply func(*link)
	fatal bool
	kind  failure.Kind
}

func holdUp(d time.Duration, directions ...int) func(*link) {
	return func(l *link) {
		for _, to := range directions {
			l.downUntil[to].Store(time.Now().Add(d).UnixNano())
		}
	}
}

var faults = []fault{
	{name: "short cut", apply: holdUp(timeout-3*time.Second, 0, 1)},
	{name: "cut", apply: holdUp(ages, 0, 1), fatal: true, kind: failure.Silent},
	{name: "freeze", apply: holdUp(ages, 0), fatal: true, kind: failure.Silent}, // its kernel still takes bytes
	{name: "kill", apply: func(l *link) { _, _ = l.inner[0].Close(), l.inner[1].Close() }, fatal: true, kind: failure.Disconnected},
}

// testJob has a hub and three hosts of two PEs, with ranks dealt in turn.
type testJob struct {
	t       *testing.T
	random  *rand.Rand
	hub     *Hub
	links   []*link
	spokes  []*Spoke
	running sync.WaitGroup

	victim  int
	faultAt int // the piece on the victim's link that is struck
	fault   func(*link)

	mu     sync.Mutex
	steps  int
	said   []string
	orders [3][]Message
}

var names = []string{"a", "b", "c"}

// simulate runs a test on a fake clock, and requires that all its goroutines end.
func simulate(t *testing.T, seed uint64, test func(*testJob)) {
	synctest.Test(t, func(t *testing.T) {
		area, err := shm.Create(6, config.Settings{}, false)
		if err != nil {
			t.Fatal(err)
		}
		defer area.Close()
		j := &testJob{t: t, random: rand.New(rand.NewPCG(seed, 0)), faultAt: -1}
		j.hub = NewHub(HubConfig{Area: area, HostOf: []int32{0, 1, 2, 0, 1, 2}, Names: names, Timeout: timeout, Say: func(line string) {
			j.locked(func() { j.said = append(j.said, line) })
		}})
		test(j)
		j.hub.Close()
		j.running.Wait()
		j.hub.Stop(context.Background(), failure.Failure{})
		for _, s := range j.spokes {
			if _ = s.Wait(); s.Area != nil {
				s.Area.Close()
			}
		}
	})
}

func (j *testJob) locked(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f()
}

func (j *testJob) step(l *link) {
	j.locked(func() {
		if len(j.links) > j.victim && l == j.links[j.victim] {
			if j.steps++; j.steps == j.faultAt {
				j.fault(l)
			}
		}
	})
}

// connect attaches all hosts, and runs each one's owner.
func (j *testJob) connect(owner func(host int, s *Spoke)) *sync.WaitGroup {
	var owners sync.WaitGroup
	for i := range names {
		l := j.newLink()
		j.locked(func() { j.links = append(j.links, l) })
		j.hub.Attach(i, l.hubsEnd, func(_ error, f failure.Failure) failure.Failure { return f })
		s := NewSpoke(l.spokesEnd, timeout, func(m Message) Message {
			j.locked(func() { j.orders[i] = append(j.orders[i], m) })
			return nil
		})
		j.spokes = append(j.spokes, s)
		owners.Go(func() { owner(i, s) })
	}
	return &owners
}

// start returns once all hosts run.
func (j *testJob) start() {
	j.connect(func(_ int, s *Spoke) {
		if err := s.Start(config.Defaults(), ""); err != nil {
			j.t.Error(err)
		}
	}).Wait()
}

// cause returns the report of the job's end, if that comes within a time.
func (j *testJob) cause(within time.Duration) string {
	select {
	case f := <-j.hub.Ended():
		return fmt.Sprint(f.Status, " ", f)
	case <-time.After(within):
		return "none"
	}
}

func (j *testJob) want(what string, got, want any) {
	j.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		j.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// live leads a host through a whole job, as pgasrun does.
func (j *testJob) live(host int, s *Spoke) {
	if s.Start(config.Defaults(), "") != nil {
		return
	}
	for round := range 2 {
		all, err := Ask[arrival](s, arrival{Addresses: map[int][]byte{host: {byte(round)}, host + 3: {byte(host)}}})
		if err != nil {
			break
		}
		j.want("addresses", all.Addresses, map[int][]byte{0: {byte(round)}, 1: {byte(round)}, 2: {byte(round)}, 3: {0}, 4: {1}, 5: {2}})
		s.refresh()
	}
	s.Finish(nil)
	s.Close()
}

// TestEveryFaultAtEveryStep strikes each piece that crosses one host's link in the course of a job.
func TestEveryFaultAtEveryStep(t *testing.T) {
	for _, f := range faults {
		for step, struck := 1, true; struck; step++ {
			struck = false // in case -run leaves this step out
			t.Run(fmt.Sprint(f.name, " ", step), func(t *testing.T) {
				simulate(t, uint64(step), func(j *testJob) {
					var at time.Time
					j.victim, j.faultAt, j.fault = step%len(names), step, func(l *link) {
						at = time.Now()
						f.apply(l)
					}
					owners := j.connect(j.live)
					cause := <-j.hub.Ended()
					j.hub.Stop(context.Background(), cause)
					lost := j.hub.Drain()
					j.hub.Close()
					owners.Wait()
					j.locked(func() { struck, j.faultAt = !at.IsZero(), -1 })
					if struck && time.Since(at) > timeout+3*time.Second {
						t.Errorf("the end took %v", time.Since(at))
					}
					if !struck && step < 40 {
						t.Errorf("a job has only %d steps", step)
					}
					j.judge(f, append(lost, cause))
				})
			})
		}
	}
}

// judge requires that only a fatal fault fails the job, in the victim's name. One that
// has no effect must have come after all that the victim had to say.
func (j *testJob) judge(f fault, failures []failure.Failure) {
	failures = slices.DeleteFunc(failures, func(f failure.Failure) bool { return f == failure.Failure{} })
	switch {
	case len(failures) == 0:
		for host, s := range j.hub.hosts {
			j.want(names[host]+" has finished", s.finished, true)
		}
	case len(failures) > 1 || !f.fatal || failures[0].Host != names[j.victim] || failures[0].Kind != f.kind:
		j.t.Errorf("a %s of %s gives %q", f.name, names[j.victim], failures)
	}
	j.locked(func() {
		if len(j.said) > 1 || len(j.said) == 1 && !strings.HasPrefix(j.said[0], "warning: "+names[j.victim]+" has been silent for 10s") {
			j.t.Errorf("the hub said %q", j.said)
		}
	})
}
