//go:build libshmem

package test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/testkit"
)

const claimer = "claim-cores"

// As a claimer, this program has done its work on importing testkit. The supervisor would take its
// exit for that of the PE, so it stays until the end of the job kills it.
func init() {
	if len(os.Args) == 2 && os.Args[1] == claimer {
		fmt.Println()
		time.Sleep(time.Minute)
		os.Exit(1)
	}
}

// onManyCores runs a C program as if each PE had a core.
func onManyCores(t *testing.T, pes int, words ...string) *job {
	t.Helper()
	self, err := os.Executable()
	testkit.Must(t, err)
	script := fmt.Sprintf(`read -r < <(%s=1 exec "$0" %s 2>/dev/null); exec "$@"`, testkit.ManyCores, claimer)
	return oshrun(t, pes, append([]string{needs(t, "bash"), "-c", script, self}, words...)...)
}

// onOneCore runs a C program whose PEs yield, and synchronise by a counter.
func onOneCore(t *testing.T, pes int, words ...string) *job {
	t.Helper()
	return run(t, append([]string{needs(t, "taskset"), "-c", fmt.Sprint(host.Cores()[0]), installed(t, "bin/oshrun"), "-np", fmt.Sprint(pes)}, words...)...)
}

// More than 8 PEs take two rounds.
func TestCStepsByDissemination(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/steps.c")
	t.Run("3", func(t *testing.T) {
		onManyCores(t, 3, "env", "SHMEM_DEBUG=1", program).ends(0, `3 PEs \(\w+: false\)`).prints("^ok\n$")
	})
	t.Run("10", func(t *testing.T) { onManyCores(t, 10, program).ends(0, "^$").prints("^ok\n$") })
}

// Only with more than four PEs to a core does C take naps.
func TestCStepsOnOneCore(t *testing.T) {
	t.Parallel()
	onOneCore(t, 6, compile(t, "testdata/steps.c")).ends(0, "^$").prints("^ok\n$")
}

func TestCStepsWakeSleepers(t *testing.T) {
	t.Parallel()
	program := t.TempDir() + "/wakes"
	run(t, needs(t, "cc"), "-std=gnu11", "-D_GNU_SOURCE", "-o", program,
		"../c/testdata/wakes.c", "../c/libshmem/step.c", "../c/libshmem/park.c").ends(0)
	run(t, program).ends(0, "^$")
}

func TestCMistakesInRepeatedCalls(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/steps.c")
	at := func(name string) string { return " +" + markedLine(t, "steps.c", name) }
	sum := `shmem_long_sum_reduce\(nelems 1\)` + at("others")
	for name, want := range map[string][]string{
		"barrier":  {"mismatched", sum, "PE 1 +shmem_barrier_all" + at("barrier")},
		"count":    {"mismatched", sum, `PE 1 +shmem_long_sum_reduce\(nelems 2\)` + at("count")},
		"type":     {"mismatched", sum, `PE 1 +shmem_ulong_sum_reduce\(nelems 1\)` + at("type")},
		"operator": {"mismatched", sum, `PE 1 +shmem_long_max_reduce\(nelems 1\)` + at("operator")},
		"sync":     {"mismatched", "shmem_barrier_all" + at("others' barrier"), "PE 1 +shmem_sync_all" + at("sync")},
		"overlap":  {"PE 1 failed: .*its destination overlaps that of PE 0"},
		"wild":     {"shmem_long_sum_reduce at" + at("wild") + ": segmentation fault"},
	} {
		t.Run(name, func(t *testing.T) {
			onManyCores(t, 2, program, name).ends(1, want...)
			onOneCore(t, 3, program, name).ends(1, want...)
		})
	}
}
