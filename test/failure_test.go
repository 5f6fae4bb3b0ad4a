package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

var faults = []struct {
	subject string
	status  int
	report  string
}{
	{"panic", 2, `(?s)last words.*panic: burst.*pgas: PE 1 panicked\n$`},
	{"error", 1, `^pgas: PE 1 failed: out of luck\n$`},
	{"abort", 1, `last words.*\npgas: PE 1 failed: invalid argument\n$`},
	{"goexit", 1, `pgas: PE 1 failed: .*Goexit\n$`},
	{"kill", 137, `last words.*\npgas: PE 1 was killed by SIGKILL`},
	{"exit3", 3, `last words.*\npgas: PE 1 exited with status 3\n$`},
	{"exit0", 1, `last words.*\npgas: PE 1 exited with status 0 before`},
	{"global-exit7", 7, `pgas: PE 1 called Exit\(7\)\n$`},
	{"global-exit0", 0, `^last words.*\n$`},
	{"too-large", 1, `^pgas: PE \d failed: out of symmetric memory.*\n$`},
}

func TestOneFailureEndsAll(t *testing.T) {
	t.Parallel()
	long(t)
	for _, f := range faults {
		run(t, subject, f.subject).ends(f.status, f.report)
		run(t, pgasrun, "-n", "9", subject, f.subject).ends(f.status, f.report)
	}
	run(t, pgasrun, "-n", "3", subject, "deferred-finalize").ends(2, "panic: last words", "PE 1 exited with status 2")
	run(t, pgasrun, "-n", "3", subject, "no-finalize").ends(1, "PE 1 exited with status 0 before")
	run(t, pgasrun, "-n", "3", subject, "again-alone").ends(1, "PE 1 exited with status 0 without joining")
}

func TestDeathBeforeAttaching(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]int{0: 1, 5: 5} {
		run(t, pgasrun, "-n", "3", "sh", "-c", fmt.Sprintf(`[ $PGAS_RANK = 1 ] && exit %d; exec "$0" hello`, status), subject).
			ends(want, fmt.Sprint("PE 1 exited with status ", status))
	}
}

func TestDeathBehindAWrapper(t *testing.T) {
	t.Parallel()
	run(t, pgasrun, "-n", "3", "sh", "-c", `"$0" kill; exec sleep 3600`, subject).ends(1, "PE 1 died")
	run(t, pgasrun, "-n", "3", "sh", "-c", `"$0" kill; true`, subject).ends(1, "PE 1 died")
	run(t, pgasrun, "-n", "3", "sh", "-c", `"$0" global-exit7; true`, subject).ends(7, "PE 1 called Exit")
}

func TestMismatchesShowWhoCalledWhat(t *testing.T) {
	t.Parallel()
	long(t)
	barrier, reduce := site(t, "barrier"), site(t, "reduce")
	for name, want := range map[string][]string{
		"barrier-alloc":  {`PE 1 +Alloc\(Array\[int\] of 10\) +blocking\.go:\d+`, `Barrier` + barrier},
		"barrier-end":    {`PE 1 +Finalize \(the end of the job\) +main\.go:\d+`, `Barrier` + barrier},
		"barrier-reduce": {`PE 1 +collective.Reduce\[int\]\(length 1\)` + reduce, `Barrier` + barrier},
		"lengths":        {`PE 1 .*\(length 1\)` + reduce, `\(length 100000\)` + reduce},
		"types":          {`PE 1 +collective.Reduce\[int\]`, `Reduce\[float64\]`},
		"roots":          {`PE 0 +collective.Broadcast\[int\]\(length 1, root 0\) on team \d+ of PEs 0-1`, `PE 1 .*root 1`},
	} {
		// On two cores: the pair's protocol, the counter, and one and two rounds of dissemination.
		for _, c := range []struct{ pes, manyCores string }{{"2", ""}, {"5", ""}, {"5", "1"}, {"10", "1"}} {
			run(t, testkit.ManyCores+"="+c.manyCores, subject, "-n", c.pes, name).ends(1, "^pgas: PE . found mismatched collectives").ends(1, want...)
		}
	}
}

func TestSubjectCanClaimManyCores(t *testing.T) {
	t.Parallel()
	run(t, testkit.ManyCores+"=1", "SHMEM_DEBUG=1", pgasrun, "-n", "10", subject, "hello").ends(0, `10 PEs \(\w+: false\)`)
}

func stallTable(t *testing.T) []string {
	return []string{
		`PEs 0-1 +Barrier` + site(t, "barrier"), `PE 2 +wait.Until\(== 1\), value is 0` + site(t, "wait"),
		`PE 3 +Lock, held by PE 2 `, `PE 4 +msg.Recv\(from PE 2, tag 9\) `, `PE 5 +msg.Send\(to PE 2, tag 8\) `,
	}
}

func TestStallIsReportedOnceAndEndsNothing(t *testing.T) {
	t.Parallel()
	j := command(t, "PGAS_STALL=50ms", subject, "-n", "6", "stall")
	release := j.input()
	j.start().awaitMatch(&j.stderr, stallTable(t)...)
	time.Sleep(200 * time.Millisecond) // room for a second report
	if reports := strings.Count(j.stderr.String(), "msg.Send"); reports != 1 {
		t.Fatalf("%d reports:\n%s", reports, &j.stderr)
	}
	_, _ = fmt.Fprintln(release)
	j.finish().ends(0, "^pgas: stall: ")

	run(t, "PGAS_STALL=250ms", subject, "one-computes").ends(0, "^$")
}

func TestReportOnRequest(t *testing.T) {
	t.Parallel()
	j := command(t, "PGAS_STALL=0", "SHMEM_VERSION=1", pgasrun, "-n", "6", subject, "stall")
	release := j.input()
	j.start().awaitText(&j.stderr, "goshmem") // by then it handles signals
	j.eventually("a report shows a sender", func() bool {
		_ = j.Process.Signal(syscall.SIGUSR1)
		return strings.Contains(j.stderr.String(), "msg.Send")
	})
	_, _ = fmt.Fprintln(release)
	j.finish().ends(0, "the PEs are here")

	run(t, pgasrun, "-n", "2", "-timeout", "100ms", "sleep", "3600").ends(124, `timed out after 100ms, here:\n +PEs 0-1 +not yet in Init`)
}

func TestLostMessagesAreReported(t *testing.T) {
	t.Parallel()
	run(t, subject, "lost-message").ends(0, `^pgas: warning: PE 0 never received 2 message\(s\) from PE 1; the first has tag 5 and holds 2 of int32\n$`)
}

func TestSignalsToTheSupervisorLeaveNothing(t *testing.T) {
	t.Parallel()
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		for _, words := range [][]string{{subject, "busy"}, {pgasrun, "-n", "3", "sh", "-c", `"$0" busy; true`, subject}} {
			j := command(t, words...).start()
			j.awaitText(&j.stdout, "running")
			_ = j.Process.Signal(sig)
			j.finish().ends(status)
		}
	}
	deaf := command(t, pgasrun, "sh", "-c", `trap "" TERM; echo running; exec sleep 3600`).start()
	deaf.awaitText(&deaf.stdout, "running")
	_ = deaf.Process.Signal(syscall.SIGTERM)
	deaf.finish().ends(143, "ended by SIGTERM")
}

var chaosRounds = flag.Int("chaos", 50, "rounds of TestChaos")

// TestChaos kills any process, the supervisor too, during start-up or a loop of
// allocations, barriers and locks.
func TestChaos(t *testing.T) {
	t.Parallel()
	long(t)
	needsProc(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range *chaosRounds {
		j := command(t, subject, "-n", fmt.Sprint(1+random.IntN(6)), "busy").start()
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(17))) * time.Microsecond)
		// Not any of the job's processes: package os starts one as a probe, which nobody would miss.
		pids := append(j.processes("PGAS_RANK="), j.Process.Pid)
		victim := pids[random.IntN(1000)%len(pids)]
		_ = syscall.Kill(victim, syscall.SIGKILL)
		if victim == j.Process.Pid {
			j.finishKilled()
		} else {
			j.finish().ends(137, `^pgas: PE \d was killed by SIGKILL`)
		}
	}
}
