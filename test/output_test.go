package test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/testkit"
)

// hasWholeLines requires so many lines of each of four PEs, made of its rank. A line that stays open for a second
// may be cut, so each second since the job's start excuses one cut. Package launch tests that on a fake clock.
func hasWholeLines(t *testing.T, out *output, start time.Time, each, length int) {
	t.Helper()
	lines, digits := strings.Fields(out.String()), map[string]int{}
	for _, line := range lines {
		testkit.Equal(t, "a line is one PE's", strings.Count(line, line[:1]) == len(line) && len(line) <= length, true)
		digits[line[:1]] += len(line)
	}
	all := each * length
	testkit.Equal(t, "digits", digits, map[string]int{"0": all, "1": all, "2": all, "3": all})
	if took := time.Since(start); len(lines) > 4*each+int(took.Seconds()) {
		t.Errorf("%d lines became %d in %v", 4*each, len(lines), took)
	}
}

func TestLinesNeverMix(t *testing.T) {
	t.Parallel()
	testkit.Must(t, build())
	start := time.Now()
	j := run(t, subject, "-n", "4", "long-lines").ends(0)
	hasWholeLines(t, &j.stdout, start, 2, 1<<20)
	hasWholeLines(t, &j.stderr, start, 1, 1<<20)

	start = time.Now()
	j = run(t, "sh", "-c", `exec "$0" -n 4 long-lines 2>&1`, subject).ends(0, "^$")
	hasWholeLines(t, &j.stdout, start, 3, 1<<20)
	run(t, pgasrun, "-n", "2", "printf", "open").prints("^open\nopen$")
}

func TestPromptShowsAndRankZeroReads(t *testing.T) {
	t.Parallel()
	j := command(t, subject, "prompt")
	answer := j.input()
	j.start().awaitText(&j.stdout, "name? ")
	_, _ = fmt.Fprintln(answer, "pgas")
	j.finish().prints(`PE 0 read "pgas\\n"`, `PE 1 read ""`, `PE 2 read ""`)
}

func TestClosedOutputEndsTheJobQuietly(t *testing.T) {
	t.Parallel()
	run(t, "sh", "-c", `"$0" endless | head -n 1`, subject).prints(`^PE \d\n$`).ends(0, "^$")
	if _, err := os.Stat("/dev/full"); err == nil {
		run(t, "sh", "-c", `"$0" hello >/dev/full`, subject).ends(1, "cannot write the job's output")
	}
}

func TestOpenLineLosesNoOtherLine(t *testing.T) {
	t.Parallel()
	log := run(t, subject, "-n", "2", "redraw").ends(0).stdout.String()
	testkit.Equal(t, "lines", strings.Count("\n"+log, "\n"+strings.Repeat("x", 999)), 5000) // either PE may be first
}

// fullPipe returns a blocking pipe that has no room, and the number of bytes in it.
func fullPipe(t *testing.T) (r, w *os.File, filled int) {
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	fd := int(w.Fd())
	testkit.Must(t, unix.SetNonblock(fd, true))
	for _, size := range []int{4096, 1} {
		for err = nil; err == nil; {
			var n int
			n, err = unix.Write(fd, make([]byte, size))
			filled += max(n, 0)
		}
	}
	testkit.Must(t, unix.SetNonblock(fd, false))
	return r, w, filled
}

func TestStoppedReaderDoesNotKeepTheSupervisor(t *testing.T) {
	t.Parallel()
	long(t)
	// Under nohup the jobs would inherit an ignored SIGHUP. A caught one is reset by exec.
	hangups := make(chan os.Signal, 1)
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangups, syscall.SIGHUP)
	}
	defer signal.Stop(hangups)
	const started, written = `touch "$0/started"; `, `echo text; touch "$0/started"; `
	var cases sync.WaitGroup
	for name, c := range map[string]struct {
		script string
		both   bool           // standard error is stuck too
		sig    syscall.Signal // or else the timeout ends the job
		status int
		report string
	}{
		"timeout":            {written + `exec yes`, false, 0, 124, "timed out after"},
		"timeout, both":      {written + `exec yes`, true, 0, 124, ""},
		"timeout after exit": {written, false, 0, 124, "timed out after"},
		"hangup":             {written + `exec yes`, false, syscall.SIGHUP, 129, "ended by SIGHUP"},
		"only the report":    {started + `exec sleep 3600`, true, syscall.SIGTERM, 143, ""},
		"signal after exit":  {written, true, syscall.SIGTERM, 143, ""},
	} {
		try := func(t *testing.T, timeout string) bool {
			dir := t.TempDir()
			hasStarted := func() bool { _, err := os.Stat(dir + "/started"); return err == nil }
			j := command(t, pgasrun, "-timeout", timeout, "sh", "-c", c.script, dir)
			_, w, _ := fullPipe(t)
			j.Stdout = w
			if c.both {
				j.Stderr = w
			}
			j.start()
			if c.sig != 0 {
				j.eventually("the PE starts", hasStarted)
				j.send(c.sig)
			}
			j.finish().ends(c.status, c.report)
			if !c.both && hasStarted() {
				j.ends(c.status, "(?s)output is lost.*"+c.report)
			}
			return hasStarted()
		}
		cases.Go(func() { // all wait at the same time
			t.Run(name, func(t *testing.T) {
				if c.sig != 0 {
					try(t, "0")
				} else {
					timesOut(t, 200*time.Millisecond, func(timeout string) bool { return try(t, timeout) })
				}
			})
		})
	}
	cases.Wait()
}

func TestOutputMayTurnNonBlocking(t *testing.T) {
	t.Parallel()
	r, w, filled := fullPipe(t)
	j := command(t, pgasrun, "sh", "-c", `echo ready >&2; read _; head -c 1000000 /dev/zero`)
	j.Stdout = w
	resume := j.input()
	j.start().awaitText(&j.stderr, "ready")
	testkit.Must(t, unix.SetNonblock(int(w.Fd()), true))
	testkit.Must(t, errors.Join(w.Close(), resume.Close()))
	n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{r}, make([]byte, 64)) // slower than the writer
	testkit.Must(t, err)
	j.finish().ends(0)
	testkit.Equal(t, "bytes", int(n), filled+1000000)
}

func TestAStoppedJobKeepsItsLinesWhole(t *testing.T) {
	t.Parallel()
	long(t)
	const script = `if [ $PGAS_RANK = 0 ]; then printf open; read -r _; echo ed; else until [ -e $0 ]; do sleep 0.01; done; echo other; fi`
	const stopFor = 1500 * time.Millisecond
	cue := t.TempDir() + "/cue"
	j := command(t, pgasrun, "-n", "2", "sh", "-c", script, cue)
	input, start := j.input(), time.Now()
	j.start().awaitText(&j.stdout, "open")
	j.send(syscall.SIGSTOP)
	testkit.Must(t, os.WriteFile(cue, nil, 0o666))
	time.Sleep(stopFor)
	j.send(syscall.SIGCONT)
	time.Sleep(50 * time.Millisecond) // in which a supervisor that went by the clock would cut the line
	testkit.Must(t, input.Close())
	j.finish().prints(`^open(ed\nother|\nother\ned)\n$`)
	if ran := time.Since(start) - stopFor; ran < 500*time.Millisecond { // or else it may rightly be cut
		j.prints("^opened\n")
	}
}

func TestGrandchildDoesNotHoldUpTheEnd(t *testing.T) {
	t.Parallel()
	for _, words := range [][]string{{subject, "-n", "1"}, {"PGAS_SSH=", pgasrun, "-host", "localhost", subject}} {
		r, w, err := os.Pipe()
		testkit.Must(t, err)
		j := command(t, append(words, "grandchild")...)
		j.Stdin = r
		j.start().wait().prints("^started$").ends(0, "^pgas: warning: PE 0 left a process behind.*wait for it.*\n$")
		testkit.Must(t, w.Close())
	}
}

// Each PE writes through a filter that is late. Only a pause of a second excuses a loss, and then it is announced.
func TestFiltersOutliveTheirPEs(t *testing.T) {
	t.Parallel()
	for _, count := range []string{"-n=2", "-host=localhost:2"} {
		j := command(t, "PGAS_SSH=", pgasrun, count, needs(t, "bash"), "-c", `exec > >(sleep 0.1; cat); echo $PGAS_RANK`)
		start := time.Now()
		j.start().finish().ends(0)
		if time.Since(start) < time.Second || !strings.Contains(j.stderr.String(), "left a process behind") {
			j.prints(`^(0\n1|1\n0)\n$`).ends(0, "^$")
		}
	}
}

func TestAPEsChildIsNoPE(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	needsProc(t)
	run(t, subject, "child").prints(`^(a job of 1\n){3}$`)
}
