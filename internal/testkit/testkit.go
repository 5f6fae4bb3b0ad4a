// Package testkit holds what the project's own tests share.
package testkit

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// Tuned reports whether this build has the Linux paths, such as returning memory.
const Tuned = shm.CanPunch

// Sizes runs body on jobs of each size; by default 1, 2, 3 and 8. Unless PGAS_SIMULATE
// applies to them all, the largest job of 2 to 4 PEs runs again on two simulated nodes.
func Sizes(t *testing.T, body func(*testing.T, *pgas.PE), sizes ...int) {
	t.Helper()
	if sizes == nil {
		sizes = []int{1, 2, 3, 8}
	}
	for _, n := range sizes {
		t.Run(fmt.Sprint(n, "PEs"), func(t *testing.T) { pgastest.Run(t, n, body) })
	}
	small := slices.DeleteFunc(slices.Clone(sizes), func(n int) bool { return n < 2 || n > 4 })
	if len(small) > 0 && os.Getenv(config.SimulateVar) == "" {
		t.Run("2nodes", func(t *testing.T) { OnNodes(t, slices.Max(small), 2, body) })
	}
}

// Neighbours returns the PEs before and after the caller in a ring.
func Neighbours(pe *pgas.PE) (previous, next int) {
	return (pe.Rank() + pe.Size() - 1) % pe.Size(), (pe.Rank() + 1) % pe.Size()
}

// Equal stops the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.400s, want %.400s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails stops the test unless err is target, with a message that has all the parts.
func Fails(t testing.TB, err, target error, parts ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	Contains(t, err.Error(), parts...)
}

// Contains stops the test unless text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%.4000s", part, text)
		}
	}
}

// Panics stops the test unless f panics with a message that has all the parts.
func Panics(t testing.TB, f func(), parts ...string) {
	t.Helper()
	var recovered any
	func() {
		defer func() { recovered = recover() }()
		f()
	}()
	if recovered == nil {
		t.Fatalf("no panic; want one with %q", parts)
	}
	Contains(t, fmt.Sprint(recovered), parts...)
}

// NoAllocs stops the test if f allocates. It calls f a fixed number of times, so f
// may be collective. The race detector and the simulation allocate, so there it only runs f.
func NoAllocs(t testing.TB, what string, f func()) {
	t.Helper()
	counts := !mem.RaceEnabled && !Simulated()
	if counts {
		defer park.RecordAfter(10 * time.Second)() // so that a peer's pause allocates nothing
	}
	if n := testing.AllocsPerRun(200, f); n != 0 && counts {
		t.Fatalf("%s allocates %v times a call", what, n)
	}
}

// Rounds scales a count down where the race detector or a network slows each round, and in a short run.
func Rounds(n int) int {
	switch {
	case Simulated():
		return max(n/50, min(n, 20))
	case mem.RaceEnabled:
		return max(n/10, 1)
	case !Long:
		return max(n/4, 1)
	}
	return n
}

// Idles stops the test if this process uses 2% of a core while f waits, for a second or more. On simulated
// nodes the portable path gets twice that, since the progress goroutine polls as well.
// The start of a wait, which polls and takes a few milliseconds once, has a wider limit of its own.
func Idles(t testing.TB, f func()) {
	t.Helper()
	const settling = 200 * time.Millisecond
	atFirst := host.CPUTime()
	start, before := time.Now().Add(settling), make(chan time.Duration, 1)
	time.AfterFunc(settling, func() { before <- host.CPUTime() })
	f()
	settled := <-before
	used, waited := host.CPUTime()-settled, time.Since(start)
	t.Logf("waiting for %v used %v of CPU", waited, used)
	if settled-atFirst > Slowed(settling/2) && !mem.RaceEnabled {
		t.Fatalf("the start of the wait used %v", settled-atFirst)
	}
	percent := 2
	if !Tuned && Simulated() {
		percent = 4
	}
	if used > waited*time.Duration(percent)/100 && !mem.RaceEnabled {
		t.Fatalf("that is over %d%% of a core", percent)
	}
}

// Watchdog ends this process, and so the job, if it has not been stopped in a minute.
func Watchdog(what string) (stop func() bool) {
	return time.AfterFunc(Slowed(time.Minute), func() {
		debug.SetTraceback("all") // the stacks that matter are the others'
		panic(what)
	}).Stop
}

// SharedDir returns a temporary directory whose name is the same on all PEs.
func SharedDir(t testing.TB, pe *pgas.PE) string {
	var name [1024]byte
	if pe.Rank() == 0 {
		dir, err := os.MkdirTemp("", "shared") // pgastest removes it with the rest
		Must(t, err)
		mem.SetText(name[:], dir)
	}
	collective.Broadcast(pe.World(), name[:], 0)
	return mem.Text(name[:])
}
