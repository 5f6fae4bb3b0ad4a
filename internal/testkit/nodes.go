package testkit

import (
	"cmp"
	"os"
	"runtime"
	"testing"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// Simulated reports whether this PE's job has several nodes, or, outside a job, whether
// PGAS_SIMULATE will make it so.
func Simulated() bool {
	if job.Current != nil {
		return job.Current.RMA.Distributed()
	}
	settings, _ := config.Read() // the job reports a bad setting
	return settings.Simulate > 1
}

// simulatesAll reports whether PGAS_SIMULATE was set for the whole run. A PE cannot tell, and need not.
func simulatesAll() bool { return !bootstrap.Launched() && os.Getenv(config.SimulateVar) != "" }

// Plain reports whether this run is in no mode: not under PGAS_SIMULATE or the race detector, nor portable by choice.
func Plain() bool { return !simulatesAll() && !mem.RaceEnabled && (Tuned || runtime.GOOS != "linux") }

// Modeless marks a slow test whose outcome no mode could change. Those runs skip it.
func Modeless(t *testing.T) {
	t.Helper()
	if !Plain() {
		t.Skip("it runs in the plain build")
	}
}

// OnNodes runs body on so many simulated nodes, whatever PGAS_SIMULATE says. One node
// suits a test of what only shared memory has.
func OnNodes(t *testing.T, pes, nodes int, body func(*testing.T, *pgas.PE), opts ...pgas.Option) {
	t.Helper()
	seed := cmp.Or(os.Getenv(config.SeedVar), "1")
	if simulatesAll() && (nodes == 1 || seed == "1") {
		t.Skipf("it chooses its nodes, so this would repeat the run without %s", config.SimulateVar)
	}
	t.Setenv(config.SimulateVar, "")
	t.Setenv(config.SeedVar, seed)
	pgastest.Run(t, pes, body, append(opts, pgas.Simulate(nodes))...)
}

// Elements returns the elements of an array's target, in place if they are on this node.
func Elements[T any](a pgas.Array[T]) []T {
	elements, direct := a.Direct()
	if !direct {
		elements = make([]T, a.Len())
		a.Get(elements)
	}
	return elements
}

// NextOnNode returns the PE after the caller in a ring of those on its node.
func NextOnNode(pe *pgas.PE) int {
	node := pe.Shared()
	return node.WorldRank((node.Rank() + 1) % node.Size())
}
