// Package pgastest runs tests and benchmarks on real processes under plain
// `go test`. The flags -run, -count, -cover and -race work, and so does t.Parallel.
// The PEs get the test's own flags. Go's test cache is told of the files and
// environment variables that they read.
package pgastest

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/goshmem/goshmem/pgas"
)

// Run runs body on a job of pes processes and returns when the job has ended.
//
// Each PE is the test binary started again for this one test, so the code that
// leads up to Run runs in every process, and must lead to the same calls: they
// are matched by test name and order. A PE passes over earlier calls of Run, and
// its test ends with the body. Only the original process goes on after Run.
//
// If the body fails on any PE, the job ends and the test stops as with t.Fatal,
// showing each PE's output under its rank. The test is skipped if all PEs skip.
// A benchmark reports the time that the body took on PE 0.
func Run[T testing.TB](t T, pes int, body func(t T, pe *pgas.PE), opts ...pgas.Option) {
	t.Helper()
	switch call := identify(t); wanted {
	case "":
		supervise(t, pes, call)
	case call:
		serve(t, body, opts)
	}
}

// callVar tells a PE which call of Run it was started for.
const callVar = "PGASTEST_CALL"

var wanted = func() string {
	defer func() { _ = os.Unsetenv(callVar) }() // so that the PE's children do not act as PEs
	return os.Getenv(callVar)
}()

var (
	callsMu sync.Mutex
	calls   = map[testing.TB]int{}
)

// identify counts the call, and returns a name for it that all processes share.
func identify(t testing.TB) string {
	callsMu.Lock()
	defer callsMu.Unlock()
	calls[t]++
	if calls[t] == 1 {
		t.Cleanup(func() {
			callsMu.Lock()
			defer callsMu.Unlock()
			delete(calls, t)
		})
	}
	call := fmt.Sprintf("%s, call %d", t.Name(), calls[t])
	if b, ok := t.(*testing.B); ok {
		call += fmt.Sprint(", N ", b.N) // a PE's benchmark also runs once with N = 1
	}
	return call
}

// A PE confirms that it ran the body with one of these lines.
const (
	ranLine     = "pgastest: ran, ns/op: "
	skippedLine = "pgastest: skipped"
)

func serve[T testing.TB](t T, body func(T, *pgas.PE), opts []pgas.Option) {
	t.Helper()
	pe, err := pgas.Init(opts...)
	if err != nil {
		t.Fatal(err)
	}
	// After t.Fatal or a panic the PE does not finalize: it exits, and that ends the job.
	confirm := func(line string) {
		if t.Failed() {
			return
		}
		fmt.Println("\n" + line)
		if err := pe.Finalize(); err != nil {
			t.Error(err)
		}
	}
	returned := false
	defer func() {
		if !returned && t.Skipped() {
			confirm(skippedLine)
		}
	}()
	b, isBenchmark := testing.TB(t).(*testing.B)
	if isBenchmark {
		b.ResetTimer()
	}
	body(t, pe)
	returned = true
	nanoseconds := 0.0
	if isBenchmark {
		nanoseconds = float64(b.Elapsed()) / float64(b.N)
	}
	confirm(fmt.Sprint(ranLine, nanoseconds))
	t.SkipNow()
}
