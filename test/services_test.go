package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// recordsToSort returns a CSV file with many equal keys, and what sort-and-serve prints for it.
func recordsToSort(t *testing.T, count int) (name, printed string) {
	var text, lines []string
	for i := range count {
		breaks := i % 50
		if i == 2 {
			breaks = 100_000 // longer than any share
		}
		text = append(text, fmt.Sprintf(`%d,"%s"`, i*3%7, strings.Repeat("\"\",\n", breaks)))
		lines = append(lines, fmt.Sprintln(i*3%7, 3*breaks, breaks))
	}
	slices.SortStableFunc(lines, func(a, b string) int { return int(a[0]) - int(b[0]) })
	name = t.TempDir() + "/records.csv"
	testkit.Must(t, os.WriteFile(name, []byte(strings.Join(text, "\r\n")), 0o666))
	return name, strings.Join(lines, "")
}

func TestHostsReadSortAndServe(t *testing.T) {
	t.Parallel()
	c, program := newCluster(t, 2), fabricSubject(t)
	for _, count := range []int{2, 5000} {
		name, want := recordsToSort(t, count)
		testkit.Equal(t, "the records", c.run("-n", "3", program, "sort-and-serve", name).ends(0).stdout.String(), want)
	}
}

func TestStandardInputGoesWholeToOnePE(t *testing.T) {
	t.Parallel()
	needsProc(t)
	name, want := recordsToSort(t, 100)
	for _, script := range []string{`"$0" sort-and-serve /dev/stdin <"$1"`, `cat "$1" | "$0" sort-and-serve /dev/stdin`} {
		testkit.Equal(t, script, run(t, "sh", "-c", script, subject, name).ends(0).stdout.String(), want)
	}
}

func TestServiceHidesNoFailureAndWaitsForSlowHandlers(t *testing.T) {
	t.Parallel()
	cases := []struct {
		subject string
		status  int
		report  string
	}{
		{"handler-panics", 2, `(?s)panic: burst.*PE 1 panicked in the handler of a Service\[int, int\]`},
		{"handler-exits", 1, `PE 1 failed: the handler of a Service\[int, int\] called runtime.Goexit`},
		{"handler-timer", 0, "^$"},
		{"service-error", 1, "^pgas: PE 1 failed: out of luck\n$"},
		{"service-panic", 2, "panic: burst"},
		{"service-close-skipped", 1, `(?s)PE 1 failed: .*deadlock.*Finalize.*PE 1 +dist.Close`},
		{"service-types", 1, `(?s)mismatched.*PE 0 +dist.NewService\(Service\[int, int\]\).*PE 1 .*Service\[string, int\]`},
		{"sort-types", 1, `(?s)mismatched.*PE 0 +dist.SortFunc\(int\).*PE 1 +dist.SortFunc\(string\)`},
		{"lines-options", 1, `(?s)mismatched.*PE 0 +pario.OpenLines\("text"\).*PE 1 +pario.OpenLines\[Quoted\]`},
	}
	var jobs []*job
	for _, c := range cases { // they mostly sleep, so all run at once
		jobs = append(jobs, command(t, subject, "-n", "2", c.subject).start())
	}
	for i, c := range cases {
		jobs[i].finish().ends(c.status, c.report)
	}
}

func TestStallReportSeesThroughServices(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]string{
		"handler-hangs":         {`PE 0 +dist.Call\(to PE 1, Service\[int, int\]\) +services\.go:\d+`, `PE 1 +dist.Close\(Service`},
		"stall-beside-services": {`PE 0 +msg.Recv\(from PE 1, tag 7\)`, `PE 1 +msg.Recv\(from PE 0, tag 7\)`},
	} {
		j := command(t, "PGAS_STALL=50ms", subject, "-n", "2", name).start()
		j.awaitMatch(&j.stderr, want...)
		j.killAll()
	}
	long(t)
	run(t, "PGAS_STALL=200ms", subject, "-n", "2", "handler-computes").ends(0, "^$")
}

func TestServiceBenchmarksRun(t *testing.T) {
	t.Parallel()
	long(t)
	run(t, builtBench(t), "-quick", "-sweep", "services", "-n", "3").prints(`^(\S+ [\d.]+\n)+$`, "call_64", "sort")
}
