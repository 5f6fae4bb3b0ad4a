package control

import (
	"fmt"
	"math/rand/v2"
	"net"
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

func holdUp(d time.Duration, directions ...int) func(*link) {
	return func(l *link) {
		for _, to := range directions {
			l.downUntil[to].Store(time.Now().Add(d).UnixNano())
		}
	}
}

// testJob has a hub and three hosts of two PEs, with ranks dealt in turn.
type testJob struct {
	t       *testing.T
	random  *rand.Rand
	hub     *Hub
	links   []*link
	spokes  []*Spoke
	running sync.WaitGroup

	beforePiece func(*link) // if set, is called under mu

	mu     sync.Mutex
	said   []string
	orders [3][]Message
}

var names = []string{"a", "b", "c"}

var terminated = failure.Failure{Status: 143, Detail: "the job was ended by SIGTERM"}

// simulate runs a test on a fake clock, and requires that all its goroutines end.
func simulate(t *testing.T, seed uint64, test func(*testJob)) {
	synctest.Test(t, func(t *testing.T) {
		area, err := shm.Create(6, config.Settings{}, false)
		if err != nil {
			t.Fatal(err)
		}
		defer area.Close()
		j := &testJob{t: t, random: rand.New(rand.NewPCG(seed, 0))}
		j.hub = NewHub(HubConfig{Area: area, HostOf: []int32{0, 1, 2, 0, 1, 2}, Names: names, Timeout: timeout, Say: func(line string) {
			j.locked(func() { j.said = append(j.said, line) })
		}})
		test(j)
		j.hub.Close()
		j.running.Wait()
		j.hub.Stop(failure.Failure{}, NoLimit)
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
		if j.beforePiece != nil {
			j.beforePiece(l)
		}
	})
}

// connect attaches all hosts, and runs each one's owner.
func (j *testJob) connect(owner func(host int, s *Spoke)) *sync.WaitGroup {
	var owners sync.WaitGroup
	for i := range names {
		l := j.newLink()
		j.locked(func() { j.links = append(j.links, l) })
		j.hub.Attach(i, l.hubsEnd, func(f failure.Failure) failure.Failure { return f })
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
