package pgastest_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func TestSeveralCallsInParallelSubtests(t *testing.T) {
	for _, name := range []string{"a+b (x)", "same", "same", "deep/er"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for pes := 1; pes <= 2; pes++ {
				pgastest.Run(t, pes, func(t *testing.T, pe *pgas.PE) { testkit.Equal(t, "size", pe.Size(), pes) })
			}
		})
	}
}

// TestVictim fails in the ways that TestOutcomes asks for.
func TestVictim(t *testing.T) {
	how := os.Getenv("VICTIM")
	if how == "" {
		t.Skip("runs under TestOutcomes")
	}
	if how == "diverge" && os.Getenv("VICTIM_STARTED") != "" {
		return
	}
	t.Setenv("VICTIM_STARTED", "1")
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		switch t.Log("hello from", pe.Rank()); {
		case how == "skip":
			t.Skip("not today")
		case pe.Rank() != 1:
		case how == "fatal":
			t.Fatal("broken")
		case how == "error":
			t.Error("bent")
		case how == "panic":
			panic("burst")
		case how == "exit":
			pe.Exit(0)
		}
		pe.Barrier()
	})
}

func BenchmarkBarrier(b *testing.B) {
	pgastest.Run(b, 2, func(b *testing.B, pe *pgas.PE) {
		for range b.N {
			pe.Barrier()
		}
	})
}

func BenchmarkLoop(b *testing.B) {
	pgastest.Run(b, 2, func(b *testing.B, pe *pgas.PE) {
		for b.Loop() {
			pe.Barrier()
		}
	})
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		how, want string
		passes    bool
	}{
		{"pass", `(?s)(PE 2: pgastest_test.go:\d+: hello from 2.*--- PASS: TestVictim.*){2}`, true},
		{"skip", `(?s)not today.*--- SKIP: TestVictim`, true},
		{"fatal", `PE 1: pgastest_test.go:\d+: broken`, false},
		{"error", `PE 1: pgastest_test.go:\d+: bent`, false},
		{"panic", `PE 1: panic: burst`, false},
		{"exit", `only 0 of 3 PEs confirmed`, false},
		{"diverge", `only 0 of 3 PEs confirmed`, false},
		{"", `(?s)BenchmarkBarrier\S*\s+50\s+[\d.]+ ns/op.*BenchmarkLoop\S*\s+50\s+[\d.]+ ns/op`, true},
	} {
		test := exec.Command(os.Args[0], "-test.run=^TestVictim$", "-test.v", "-test.count=2", "-test.timeout=1m")
		if c.how == "" {
			test.Args = append(test.Args, "-test.bench=.", "-test.benchtime=50x")
		}
		test.Env = append(os.Environ(), "VICTIM="+c.how, "GORACE=atexit_sleep_ms=0")
		if output, err := test.CombinedOutput(); (err == nil) != c.passes || !regexp.MustCompile(c.want).Match(output) {
			t.Errorf("%s: %v, and no %s in:\n%s", c.how, err, c.want, output)
		}
	}
}
