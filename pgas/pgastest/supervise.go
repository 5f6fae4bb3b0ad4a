package pgastest

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/launch"
)

func supervise(t testing.TB, pes int, call string) {
	t.Helper()
	// A PE that is killed cannot remove its own temporary files.
	temp, err := os.MkdirTemp("", "pgastest")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(temp) }() // a leftover directory is harmless

	logs, err := makeLogDir(temp)
	if err != nil {
		t.Fatal(err)
	}

	var output strings.Builder
	status := launch.Job{
		PEs: pes, Args: arguments(t), Dir: launch.Dir,
		Env: []string{
			callVar + "=" + call, logsVar + "=" + logs, "TMPDIR=" + temp, "GOTMPDIR=" + temp,
			"GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"),
		},
		Stdout: &output, Stderr: &output, Tag: true, Timeout: timeLeft(t),
	}.Run()
	if err := replayLogs(logs); err != nil {
		t.Errorf("cannot tell go test what the PEs read: %v", err)
	}

	r := readOutput(output.String())
	if r.log != "" {
		t.Log("\n" + r.log)
	}
	switch b, isBenchmark := t.(*testing.B); {
	case status != 0:
		t.Fatalf("the job of %d PEs failed with status %d", pes, status)
	case r.ran+r.skipped != pes:
		t.Fatalf("only %d of %d PEs confirmed %s: the code before Run must lead every process to the same calls, and the body must return",
			r.ran+r.skipped, pes, call)
	case r.skipped == pes:
		t.SkipNow()
	case isBenchmark:
		b.ReportMetric(r.nanoseconds, "ns/op")
	}
}

// timeLeft ends a hung job, with its stall report, before `go test` times out.
func timeLeft(t testing.TB) time.Duration {
	if test, ok := t.(*testing.T); ok {
		if deadline, ok := test.Deadline(); ok {
			left := time.Until(deadline)
			return max(left-min(left/5, 5*time.Second), time.Millisecond)
		}
	}
	return 0
}

type results struct {
	log          string
	ran, skipped int
	nanoseconds  float64 // of one iteration on PE 0
}

// chatter holds the prefixes of package testing's own progress lines.
var chatter = []string{"=== ", "--- ", "coverage: ", "goos: ", "goarch: ", "pkg: ", "cpu: ", "Benchmark"}

func readOutput(output string) (r results) {
	var log []string
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		tag, text, _ := strings.Cut(line, "] ")
		rank, err := strconv.Atoi(strings.TrimPrefix(tag, "["))
		switch took, ran := strings.CutPrefix(text, ranLine); {
		case err != nil: // the supervisor's
			log = append(log, line)
		case ran:
			r.ran++
			if rank == 0 {
				r.nanoseconds, _ = strconv.ParseFloat(took, 64) // we wrote it
			}
		case text == skippedLine:
			r.skipped++
		case !isChatter(strings.TrimSpace(text)):
			log = append(log, fmt.Sprintf("PE %d: %s", rank, strings.TrimPrefix(text, "    ")))
		}
	}
	r.log = strings.Join(log, "\n")
	return r
}

func isChatter(line string) bool {
	startsLine := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	return line == "" || line == "PASS" || line == "FAIL" || slices.ContainsFunc(chatter, startsLine)
}
