package dist_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/msg"
)

// mostCalls is the limit that Call documents.
const mostCalls = 1024

var background = context.Background()

// concurrently runs n calls of f, and stops the test if any fails.
func concurrently(t *testing.T, n int, f func(i int) error) {
	t.Helper()
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { errs[i] = f(i) })
	}
	all.Wait()
	testkit.Must(t, errors.Join(errs...))
}

func TestEveryCallGetsItsOwnAnswer(t *testing.T) {
	type answer struct {
		from, by int
		echo     []string
	}
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("calls hang")()
		team, err := pe.World().Split(0, -pe.Rank()) // so that ranks are not PEs
		testkit.Must(t, err)
		s := dist.NewService(team, func(_ context.Context, from int, query string) (answer, error) {
			return answer{from, team.Rank(), []string{query}}, nil
		})
		concurrently(t, 40, func(g int) error {
			for i, size := range []int{0, 64, 900, 4050 + g, 64, 8000 * g} { // around the size of a batch, too
				query, to := fmt.Sprint(pe.Rank(), g, i)+strings.Repeat("x", size), (g+i)%team.Size()
				got, err := s.Call(background, to, query)
				if err != nil || got.from != team.Rank() || got.by != to || got.echo[0] != query {
					return errors.Join(err, fmt.Errorf("asked %.20q of %d, and got %.20v", query, to, got))
				}
			}
			return nil
		})
		testkit.Must(t, s.Close())

		empty := dist.NewService(team, func(context.Context, int, struct{}) (struct{}, error) { return struct{}{}, nil })
		_, err = empty.Call(background, 0, struct{}{})
		testkit.Must(t, err) // and the end of the job closes it
	})
}

func TestCallIsAnsweredWhateverItsTargetDoes(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("calls hang")()
		var answered atomic.Int64
		var services []*dist.Service[int, int]
		for range 6 { // more than may poll for messages
			services = append(services, dist.NewService(pe.World(), func(_ context.Context, _, query int) (int, error) {
				answered.Add(1)
				return query + 1, nil
			}))
		}
		lock := pgas.NewLock(pe)
		ask := func(service int) {
			got, err := services[service].Call(background, 1, service)
			testkit.Must(t, err)
			testkit.Equal(t, "the answer", got, service+1)
		}
		if pe.Rank() == 0 {
			lock.Lock()
			pe.Barrier()
			ask(0)
			ask(1)
			ask(2)
			msg.Send(pe.World(), []byte{1}, 1, 0)
			ask(3)
			lock.Unlock()
			ask(4)
			pe.Barrier()
			ask(5)
			return
		}
		pe.Barrier()
		for answered.Load() < 2 { // computes
		}
		_, err := msg.Recv(pe.World(), make([]byte, 1), msg.AnySource, msg.AnyTag)
		testkit.Must(t, err)
		lock.Lock()
		lock.Unlock() //nolint:staticcheck // only the wait matters
		pe.Barrier()
	}, 2)
}

func TestAComputingTargetGetsASpareProc(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("calls keep waiting for a time slice")()
		runtime.GOMAXPROCS(1)
		done := pgas.New[int](pe).On(1)
		s := dist.NewService(pe.World(), func(context.Context, int, int) (int, error) { return runtime.GOMAXPROCS(0), nil })
		for atomics.Load(done) == 0 {
			if pe.Rank() == 0 {
				procs, err := s.Call(background, 1, 0)
				testkit.Must(t, err)
				atomics.Add(done, procs-1)
			}
		}
		testkit.Must(t, s.Close())
		testkit.Equal(t, "GOMAXPROCS after Close", runtime.GOMAXPROCS(0), 1)
	})
}

// unsendable fails to marshal if it is 1, and to unmarshal if it is 2.
type unsendable struct{ n []byte }

func (u unsendable) MarshalBinary() ([]byte, error) {
	if u.n[0] == 1 {
		return nil, errors.New("no way out")
	}
	return u.n, nil
}

func (u *unsendable) UnmarshalBinary(data []byte) error {
	if data[0] == 2 {
		return errors.New("no way in")
	}
	u.n = data
	return nil
}

func TestErrorsReachTheCaller(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		own := errors.New("own")
		s := dist.NewService(pe.World(), func(_ context.Context, _, size int) (int, error) {
			return 7, fmt.Errorf("%w, %w%s", own, fs.ErrNotExist, strings.Repeat("!", size))
		})
		for to := range pe.Size() {
			for _, size := range []int{0, 10_000} {
				got, err := s.Call(background, to, size)
				testkit.Fails(t, err, fs.ErrNotExist)
				testkit.Equal(t, "the text", err.Error(), fmt.Sprintf("PE %d: own, file does not exist%s", to, strings.Repeat("!", size)))
				testkit.Equal(t, "it wraps the original", errors.Is(err, own), to == pe.Rank())
				testkit.Equal(t, "the answer", got, 0)
			}
		}

		shift := dist.NewService(pe.World(), func(_ context.Context, _ int, u unsendable) (unsendable, error) {
			return unsendable{u.n[1:]}, nil
		})
		for query, want := range map[string]string{
			"\x01": "cannot send this query", "\x02": "cannot receive this query",
			"\x00\x01": "cannot send this answer", "\x00\x02": "cannot receive this answer",
		} {
			_, err := shift.Call(background, 0, unsendable{[]byte(query)})
			testkit.Contains(t, fmt.Sprint(err), want, "no way")
		}

		testkit.Panics(t, func() { _, _ = s.Call(background, pe.Size(), 0) }, "no rank")
		testkit.Panics(t, func() { _, _ = s.Call(background, -1, 0) }, "no rank")
		testkit.Panics(t, func() { _, _ = (*dist.Service[int, int])(nil).Call(background, 0, 0) }, "put a barrier")
		testkit.Panics(t, func() { dist.NewService[int, int](pe.World(), nil) }, "nil handler")
		testkit.Panics(t, func() { dist.NewService[int, *int](pe.World(), nil) }, "cannot be sent")
		testkit.Must(t, s.Close())
		_, err := s.Call(background, 0, 0)
		testkit.Fails(t, err, fs.ErrClosed)
		testkit.Equal(t, "the text", err.Error(), "dist: the Service[int, int] is closed")
		testkit.Fails(t, s.Close(), fs.ErrClosed)
	}, 1, 2)
}

// Every call holds its room until all have, and only then nests.
func TestNestedCallsNeedNoRoom(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("nested calls hang")()
		const depth = 3
		_, next := testkit.Neighbours(pe)
		var full sync.WaitGroup
		full.Add(mostCalls)
		var s *dist.Service[int, int]
		s = dist.NewService(pe.World(), func(ctx context.Context, _, left int) (int, error) {
			if left == 0 {
				return 0, nil
			}
			if left == depth {
				full.Done()
				full.Wait()
			}
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			hops, err := s.Call(ctx, next, left-1)
			return hops + 1, err
		})
		pe.Barrier()
		concurrently(t, mostCalls, func(int) error {
			hops, err := s.Call(background, next, depth)
			if hops != depth {
				return errors.Join(err, fmt.Errorf("%d hops", hops))
			}
			return err
		})
		testkit.Must(t, s.Close())
	}, 1, 3)
}

func TestCancelledCallsKeepTheirRoomUntilTheirHandlersEnd(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("cancelled calls hang")()
		_, next := testkit.Neighbours(pe)
		var started, cancelled sync.WaitGroup
		started.Add(mostCalls)
		cancelled.Add(mostCalls)
		release := make(chan struct{})
		var quick, ended atomic.Int64
		s := dist.NewService(pe.World(), func(ctx context.Context, _ int, slow bool) (bool, error) {
			if !slow {
				quick.Add(1)
				return true, nil
			}
			started.Done()
			<-ctx.Done()
			cancelled.Done()
			<-release
			ended.Add(1)
			return true, nil
		})
		ctx, cancel := context.WithCancel(background)
		go func() {
			started.Wait()
			pe.Barrier()
			cancel()
		}()
		concurrently(t, mostCalls, func(int) error {
			if _, err := s.Call(ctx, next, true); !errors.Is(err, context.Canceled) {
				return errors.Join(err, errors.New("the call was not cancelled"))
			}
			return nil
		})
		cancelled.Wait()

		brief, stop := context.WithTimeout(background, 30*time.Millisecond)
		defer stop()
		_, err := s.Call(brief, next, false)
		testkit.Fails(t, err, context.DeadlineExceeded)
		pe.Barrier()
		testkit.Equal(t, "calls past the limit", quick.Load(), 0)
		pe.Barrier()

		release <- struct{}{} // and the others, though slow, hold up no call
		_, err = s.Call(background, next, false)
		testkit.Must(t, err)
		_, err = s.Call(ctx, next, false)
		testkit.Fails(t, err, context.Canceled)
		close(release)
		testkit.Must(t, s.Close())
		testkit.Equal(t, "handlers that ended, and quick calls", []int64{ended.Load(), quick.Load()}, []int64{mostCalls, 1})
	}, 1, 2)
}

// A query that cannot be encoded shows whether Call has tried.
func TestAQueryIsCopiedOnlyOnceItHasRoom(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("calls hang")()
		release := make(chan struct{})
		s := dist.NewService(pe.World(), func(context.Context, int, unsendable) (int, error) {
			<-release
			return 0, nil
		})
		abandon := func(query ...byte) error {
			ctx, cancel := context.WithCancel(background)
			defer cancel()
			_, err := s.Call(cancelledOnceSent{ctx, cancel}, 0, unsendable{query})
			return err
		}
		for range mostCalls { // those that fail give their room back
			testkit.Contains(t, fmt.Sprint(abandon(1)), "no way out")
			testkit.Panics(t, func() { _ = abandon() }, "out of range")
			testkit.Fails(t, abandon(0), context.Canceled)
		}
		err := abandon(1)
		close(release)
		testkit.Fails(t, err, context.Canceled)
	}, 1)
}

// A cancel may cross its answer. A frame that was left over would fail the job.
func TestCancelsRaceWithAnswersAndClose(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("Close hangs")()
		for range testkit.Rounds(40) {
			s := dist.NewService(pe.World(), func(_ context.Context, _ int, query []byte) ([]byte, error) { return query, nil })
			concurrently(t, 20, func(i int) error {
				ctx, cancel := context.WithTimeout(background, time.Duration(i*i)*time.Microsecond)
				defer cancel()
				got, err := s.Call(ctx, i%pe.Size(), make([]byte, 300*i))
				if len(got) != 300*i && !errors.Is(err, context.DeadlineExceeded) {
					return errors.Join(err, fmt.Errorf("%d bytes", len(got)))
				}
				return nil
			})
			testkit.Must(t, s.Close())
		}
	}, 1, 3)
}

// Each handler starts the next and gives up on it, so only one member at a time has a call pending.
func TestCloseWaitsForAChainOfAbandonedCalls(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("Close hangs")()
		const links = 20
		previous, _ := testkit.Neighbours(pe)
		var handled atomic.Int64
		var s *dist.Service[int, int]
		pass := func(ctx context.Context, left int) {
			ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
			defer cancel()
			_, _ = s.Call(cancelledOnceSent{ctx, cancel}, previous, left) // the count shows a failure
		}
		s = dist.NewService(pe.World(), func(ctx context.Context, _, left int) (int, error) {
			time.Sleep(time.Millisecond) // work, which outlasts a wave
			if left > 1 {
				pass(ctx, left-1)
			}
			handled.Add(1)
			return 0, nil
		})
		pe.Barrier()
		if pe.Rank() == 0 {
			pass(background, links)
		}
		testkit.Must(t, s.Close())
		testkit.Equal(t, "links", collective.ReduceValue(pe.World(), collective.Sum, handled.Load()), links)
	}, 1, 3)
}

// cancelledOnceSent ends when Call first asks for its channel.
type cancelledOnceSent struct {
	context.Context
	cancel context.CancelFunc
}

func (c cancelledOnceSent) Done() <-chan struct{} {
	c.cancel()
	return c.Context.Done()
}

func TestCloseServesUntilAllHaveCalledIt(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("Close hangs")()
		closing := pgas.New[int](pe).On(0)
		s := dist.NewService(pe.World(), func(context.Context, int, int) (int, error) { return pe.Rank(), nil })
		atomics.Add(closing, 1)
		for pe.Rank() == 0 && atomics.Load(closing) < pe.Size() {
			runtime.Gosched()
		}
		for i := 0; pe.Rank() == 0 && i < 30; i++ {
			got, err := s.Call(background, i%pe.Size(), 0)
			testkit.Must(t, err)
			testkit.Equal(t, "the answer", got, i%pe.Size())
		}
		testkit.Must(t, s.Close())
		stacks := make([]byte, 1<<20)
		testkit.Equal(t, "a listener remains", strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "p2p.Listen"), false)
	}, 3)
}

// Each handler lasts until the next has started, so the callers never leave the service idle.
func TestCloseEndsUnderASteadyLoad(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("Close hangs")()
		started, refused := make(chan struct{}), make(chan struct{})
		var mu sync.Mutex
		latest := started
		s := dist.NewService(pe.World(), func(context.Context, int, int) (int, error) {
			relieved := make(chan struct{})
			mu.Lock()
			close(latest)
			latest = relieved
			mu.Unlock()
			select {
			case <-relieved:
			case <-refused:
			}
			return 0, nil
		})
		errs := make(chan error, 2)
		stop := sync.OnceFunc(func() { close(refused) })
		for range cap(errs) {
			go func() {
				defer stop()
				var err error
				for err == nil {
					_, err = s.Call(background, pe.Rank(), 0)
				}
				errs <- err
			}()
		}
		<-started
		testkit.Must(t, s.Close())
		for range cap(errs) {
			testkit.Fails(t, <-errs, fs.ErrClosed)
		}
	}, 1, 2)
}

func TestTheEndOfTheJobCancelsHandlers(t *testing.T) {
	testkit.Sizes(t, func(_ *testing.T, pe *pgas.PE) {
		testkit.Watchdog("the end of the job hangs")
		_, next := testkit.Neighbours(pe)
		started := make(chan struct{})
		s := dist.NewService(pe.World(), func(ctx context.Context, _, _ int) (int, error) {
			close(started)
			<-ctx.Done()
			return 0, ctx.Err()
		})
		go func() { _, _ = s.Call(background, next, 0) }()
		<-started
	}, 1, 3)
}

func TestAnIdleServiceUsesNoCPU(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		s := dist.NewService(pe.World(), func(context.Context, int, int) (int, error) { return 0, nil })
		_, err := s.Call(background, 0, 0)
		testkit.Must(t, err)
		pe.Barrier()
		testkit.Idles(t, func() { time.Sleep(time.Second) })
	}, 2)
}
