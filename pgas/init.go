package pgas

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/heap"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/internal/p2p"
)

// process holds the state that must be found without a PE, or outlive one.
var process struct {
	mu      sync.Mutex         // held by Init and Finalize
	joinErr error              // a process gets one try at joining
	pe      atomic.Pointer[PE] // between the first Init and the last Finalize
	teams   team.Registry
}

var (
	initKind     = team.NewKind("Init")
	finalizeKind = team.NewKind("Finalize (the end of the job)")
)

// Init joins the job that a launcher started, or else is a job of one PE. It never
// starts processes; most programs want [Main]. It ends the job if PEs run different
// builds of one program, unless PGAS_MIXED_BUILDS is 1.
//
// Calls nest: a further Init returns the same PE and ignores its options, and
// each needs a [PE.Finalize]. After the last, Init works again, with an empty heap.
func Init(opts ...Option) (*PE, error) {
	process.mu.Lock()
	defer process.mu.Unlock()
	pe := process.pe.Load()
	if pe == nil {
		var err error
		pe, err = start(newOptions(opts))
		if err != nil {
			return nil, fmt.Errorf("pgas: %w", err)
		}
		p2p.Open(pe.job)
		diag.ExpectGoroutines()
		process.pe.Store(pe)
	}
	pe.inits++
	return pe, nil
}

func start(o options) (*PE, error) {
	env, err := config.ReadOver(o.settings)
	if err != nil {
		return nil, err
	}
	first := job.Current == nil
	if first && process.joinErr == nil {
		_, process.joinErr = job.Join(env, int(env.HeapSize))
	}
	if process.joinErr != nil {
		return nil, process.joinErr
	}
	j := job.Current
	world := process.teams.NewWorld(j)
	pe := &PE{job: j, world: world, node: world, heap: heap.New(world, int(env.HeapSize))}
	diag.MarkInitGoroutine()
	if first {
		printBanner(j)
		compareBuilds(world)
	} else {
		j.Area.Join(j.Rank)
		pe.step(initKind)
	}
	if j.RMA.Distributed() {
		node, err := split(world, initKind, team.Args{}, j.RMA.Node(j.Rank), 0)
		if err != nil {
			return nil, err
		}
		pe.node = (*team.Team)(node)
	}
	return pe, pe.startObserving(o.observers)
}

func printBanner(j *job.Job) {
	if j.Rank == 0 && (j.Settings.Version || j.Settings.Info) {
		fmt.Fprintln(os.Stderr, config.Banner)
	}
	if j.Rank == 0 && j.Settings.Info {
		fmt.Fprint(os.Stderr, config.Help)
	}
	printNetwork(j)
	j.Debugf("process %d joined a job of %d PEs (crowded: %t), with %s reserved for its heap",
		os.Getpid(), j.Size, j.Oversubscribed, config.FormatSize(j.Area.HeapSize))
}

// Finalize undoes one Init. The last waits for all PEs, closes the files that are
// still open, and ends every handle, team and lock; an earlier one is a barrier. The last
// fails the job if an item of a mailbox or a map was never drained.
//
// Among a panic's deferred calls, even after recover, it waits only 1 s for the other
// PEs, so that the panic can end the job. If they do not come, it prints a warning and
// returns nil, and a program that has recovered must call it again.
func (pe *PE) Finalize() error {
	process.mu.Lock()
	defer process.mu.Unlock()
	if pe.inits == 0 {
		return errors.New("pgas: Finalize was called more often than Init")
	}
	if err := process.teams.Deadlock(); err != nil {
		process.teams.AbandonResources()
		return err
	}
	entered := pe.enterFinalize()
	if !entered {
		process.teams.AbandonResources()
		diag.Say(fmt.Sprintf("warning: PE %d skipped Finalize, which cannot wait for the others during a panic", pe.Rank()))
		return nil // a caller that exits on an error would hide its panic
	}
	pe.inits--
	if pe.inits > 0 {
		pe.nestedBarrier()
		return nil
	}
	err := pe.leave()
	process.teams.EndAll()
	pe.heap.Clear()
	pe.job.Arena.Reset()
	return err
}

// nestedBarrier lets undrained items pass during a panic, which a second one would only obscure.
// They remain for a Drain after recover, or for the last Finalize to report.
func (pe *PE) nestedBarrier() {
	if router := pe.world.Router; router != nil && diag.Panicking() && router.Undrained() != nil {
		pe.world.SetUndrained(false)
		defer pe.world.SetUndrained(true)
	}
	pe.Barrier()
}

// enterFinalize counts the call, and reports whether it may go on. A PE that panics waits
// on the counts, since a sync step could not be given up, and would end the job as
// a mismatch before the panic was printed.
func (pe *PE) enterFinalize() bool {
	finalizes := pe.job.Area.Finalizes
	count := finalizes(pe.Rank()).Add(1)
	if !diag.Panicking() {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for rank := range pe.Size() {
		entered := func() bool {
			if finalizes(rank).Load() < count {
				pe.job.Area.Refresh()
			}
			return finalizes(rank).Load() >= count
		}
		if park.Poll(ctx, entered, nil) != nil {
			finalizes(pe.Rank()).Add(-1)
			return false
		}
	}
	return true
}

// leave takes the PE out of the job, and leaves its memory as it is.
func (pe *PE) leave() error {
	pe.failOnLoss(process.teams.GiveUpItems())
	pe.job.RMA.Quiet()
	pe.step(finalizeKind)
	err := process.teams.FinishResources()
	err = errors.Join(err, pe.stopObserving())
	process.teams.CloseRouters()
	pe.job.Endpoint.Close()
	pe.job.Arena.Settle()
	pe.job.RMA.SettleAll()
	pe.step(finalizeKind) // now nobody uses our arena or writes a journal
	pe.job.RMA.Drain()
	process.pe.Store(nil)
	pe.job.Area.Leave(pe.job.Rank)
	if err := errors.Join(err, pe.job.Finish()); err != nil {
		return fmt.Errorf("pgas: %w", err)
	}
	return nil
}

// failOnLoss ends the job if Finalize has found items that can no longer arrive. To return
// the error would not do, since Finalize is often deferred. During a panic it only warns:
// the panic is the cause, and has yet to be printed.
func (pe *PE) failOnLoss(err error) {
	switch {
	case err == nil:
	case diag.Panicking():
		diag.Say(fmt.Sprint("warning: ", err))
	default:
		pe.Abort(err)
	}
}

// step is a collective call on the world with one sync step.
func (pe *PE) step(kind *team.Kind) {
	pe.world.Begin(kind, nil, team.Args{}, 0)
	pe.world.Step()
	pe.world.End()
}
