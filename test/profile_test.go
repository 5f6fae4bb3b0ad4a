package test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

const namesPE1 = `waited most for PE 1\. It caused \d+%`

func profile(t *testing.T, pes string, words ...string) *job {
	t.Helper()
	return run(t, append([]string{pgasrun, "-profile", "-n", pes}, words...)...)
}

// figure returns the number that a pattern's group matches in what the job said.
func (j *job) figure(pattern string) float64 {
	j.t.Helper()
	matches(j.t, j.stderr.String(), pattern)
	value, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(j.stderr.String())[1], 64)
	testkit.Must(j.t, err)
	return value
}

// times returns a PE's milliseconds. A pause can add to either, so tests ask only for a least figure.
func (j *job) times(pe int) (computing, waiting float64) {
	j.t.Helper()
	return j.figure(fmt.Sprintf(`\n +%d +(\S+) ms`, pe)), j.figure(fmt.Sprintf(`\n +%d +\S+ ms +(\S+) ms`, pe))
}

// caused returns for how many milliseconds, in all, the others waited for a PE.
func (j *job) caused(pe int) float64 {
	j.t.Helper()
	return j.figure(fmt.Sprintf(`\n +%d .*%% +(\S+) ms`, pe))
}

// concludes requires a verdict. But a pause of any PE adds to the waiting, and rightly changes the
// verdict. Then the waiting that the program has brought about must be there, as the figures show.
// Package profile tests the verdicts exactly, on a fake clock.
func (j *job) concludes(verdict string, figuresHold func() bool) *job {
	j.t.Helper()
	if !figuresHold() {
		matches(j.t, j.stderr.String(), verdict)
	}
	return j
}

// blamesPE1 is for a job in which the others wait for PE 1 for so many milliseconds.
func (j *job) blamesPE1(waited float64) *job {
	j.t.Helper()
	return j.ends(0).concludes(namesPE1, func() bool { return j.caused(1) >= 0.75*waited && j.waited() > 1.4*j.caused(1) })
}

// blamesPE1AtTheBarrier is for the subject one-computes.
func (j *job) blamesPE1AtTheBarrier(pes int) {
	j.t.Helper()
	waited := 400 * float64(pes-1)
	if j.blamesPE1(waited).figure(fmt.Sprintf(`\n +Barrier +blocking\.go:\d+ +%d +(\S+) ms`, pes)) < 0.75*waited {
		j.t.Errorf("the barrier lacks its time:\n%s", &j.stderr)
	}
}

// cannotTell is for a job in which so many milliseconds of waiting have no known cause.
func (j *job) cannotTell(pes int, unexplained float64) {
	j.t.Helper()
	j.concludes(`cannot tell which PE.* \d\d+% of the waiting has no known cause`, func() bool {
		var explained float64
		for pe := range pes {
			explained += j.caused(pe)
		}
		return j.waited()-explained >= unexplained && explained > unexplained/3
	})
}

// waited returns the milliseconds of all PEs' waiting.
func (j *job) waited() (sum float64) {
	j.t.Helper()
	for _, row := range regexp.MustCompile(`\n +\d+ +\S+ ms +(\S+) ms`).FindAllStringSubmatch(j.stderr.String(), -1) {
		value, err := strconv.ParseFloat(row[1], 64)
		testkit.Must(j.t, err)
		sum += value
	}
	return sum
}

func TestProfileFindsTheCulprit(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	for name, waited := range map[string]float64{
		"slow-put": 200, "slow-stage": 250, "slow-holder": 600, "slow-relay": 600, "slow-count": 600, "slow-master": 600, "slow-drain": 600, "slow-arrival": 600,
	} {
		t.Run(name, func(t *testing.T) {
			if name != "slow-put" && name != "slow-holder" {
				long(t)
			}
			t.Parallel()
			profile(t, "4", subject, name).blamesPE1(waited)
		})
	}
	t.Run("on two nodes", func(t *testing.T) {
		t.Parallel()
		profile(t, "4", "-simulate", "2", subject, "slow-count").blamesPE1(600)
	})
}

func TestProfileAddsUpShortWaits(t *testing.T) {
	long(t)
	for _, name := range []string{"slow-ring", "slow-messages"} {
		// The others wait for all of its 200 ms, and two of them only through their neighbours.
		if j := profile(t, "4", subject, name).blamesPE1(400); j.caused(1) < 1.5*200 {
			t.Errorf("%s: %s", name, &j.stderr)
		}
	}
}

func TestHostsProfileFollowsPuts(t *testing.T) {
	newCluster(t, 2).run("-profile", fabricSubject(t), "slow-put").blamesPE1(200)
}

func TestProfileNamesNobodyWithoutEvidence(t *testing.T) {
	t.Parallel()
	long(t)
	profile(t, "3", subject, "slow-store").ends(0).cannotTell(3, 300)
	j := profile(t, "3", subject, "slow-in-turn").ends(0)
	j.concludes(`No one PE held the others up\.`, func() bool {
		least := min(j.caused(0), j.caused(1), j.caused(2))
		return least >= 150 && j.waited() > 3.5*least
	})
}

func TestBusyPEsAreNeitherStalledNorWaiting(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"listener", "listener-first", "listener-and-barriers", "contended"} {
		t.Run(name, func(t *testing.T) {
			if name != "listener" {
				long(t)
			}
			t.Parallel()
			j := run(t, "PGAS_STALL=300ms", "PGAS_PROFILE=1", subject, "-n", "2", name).ends(0, "^pgas: profile")
			if computing, _ := j.times(0); (name == "listener" || name == "listener-first") && computing < 300 {
				t.Error(&j.stderr)
			}
		})
	}
}

func TestALargeJobHasTimeToShowThatItIsBusy(t *testing.T) {
	unraced(t)
	unsimulated(t)
	run(t, "PGAS_STALL=50ms", subject, "-n", "100", "listener").ends(0, "^$")
}

func TestWatchingForAStallDoesNotDumpThousandsOfStacks(t *testing.T) {
	t.Parallel()
	run(t, "PGAS_STALL=100ms", subject, "-n", "1", "listener-among-many").prints(`goroutine: \d{1,3}\n`)
}

func TestStallIsReportedDespiteListenersAndTimers(t *testing.T) {
	t.Parallel()
	j := command(t, "PGAS_STALL=100ms", subject, "-n", "2", "listener-hung").start()
	j.awaitText(&j.stderr, "wait.Until")
	matches(t, j.stderr.String(), `^pgas: stall: .*\n +PEs 0-1 +msg\.Recv.*\n +PEs 0-1 +wait\.Until`)
}

func TestUnfinishedCallsAreInProfileAndTrace(t *testing.T) {
	t.Parallel()
	stalled := regexp.MustCompile(`stall: .*\n +PEs 0,2 +Barrier.*\n +PE 1 +wait\.Until`)
	hung := func(t *testing.T, timeout string) (j *job, trace string) {
		trace = t.TempDir() + "/trace.json"
		return command(t, "PGAS_TRACE="+trace, "PGAS_STALL=600ms", pgasrun, "-n", "3", "-profile", "-timeout", timeout, subject, "hung").start(), trace
	}
	t.Run("signal", func(t *testing.T) {
		t.Parallel()
		j, trace := hung(t, "0")
		j.awaitMatch(&j.stderr, stalled.String())
		showsUnfinishedCalls(t, j.send(syscall.SIGTERM).finish(), 143, trace)
	})
	t.Run("timeout", func(t *testing.T) {
		t.Parallel()
		timesOut(t, 1400*time.Millisecond, func(timeout string) bool {
			j, trace := hung(t, timeout)
			hasHung := stalled.MatchString(j.finish().ends(124, "timed out after "+timeout).stderr.String())
			if hasHung {
				showsUnfinishedCalls(t, j, 124, trace)
			}
			return hasHung
		})
	})
}

func showsUnfinishedCalls(t *testing.T, j *job, status int, name string) {
	j.ends(status, `solve +3 .* 3 unfinished\n`, `wait\.Until +profiles\.go:\d+ +1 .* 1 unfinished\n`).cannotTell(3, 3*300)
	if _, waiting := j.times(1); waiting < 300 || j.figure(`Barrier +blocking\.go:\d+ +2 +(\S+) ms +2 unfinished\n`) < 2*300 {
		t.Error(&j.stderr)
	}
	unfinished := map[int][]string{}
	for _, e := range readTrace(t, name).TraceEvents {
		if e.Args.Unfinished && e.Dur > 300000 {
			unfinished[e.Pid-1] = append(unfinished[e.Pid-1], e.Name)
		}
	}
	testkit.Equal(t, "unfinished", unfinished, map[int][]string{0: {"solve", "Barrier"}, 1: {"solve", "wait.Until"}, 2: {"solve", "Barrier"}})
}

func TestRegions(t *testing.T) {
	t.Parallel()
	const odd = "a \"b\"\n\\<c>"
	name := t.TempDir() + "/trace.json"
	j := run(t, "PGAS_TRACE="+name, "PGAS_TRACE_MIN=0", pgasrun, "-n", "2", "-profile", subject, "regions").
		ends(0, `most on one PE\n +all +2 `, regexp.QuoteMeta(strconv.Quote(odd))+` +6 `)
	if j.figure(`exchange +2 +\S+ ms +(\S+) ms +\S+ ms, PE 0\n`) < 10 {
		t.Errorf("PE 0 did not wait in the exchange: %s", &j.stderr)
	}
	var first []string
	ends := map[int]float64{}
	others := 0
	for _, e := range readTrace(t, name).TraceEvents {
		switch {
		case e.Pid != 1 || e.Ph != "X":
		case e.Tid == 1:
			first = append(first, e.Cat+" "+strings.Fields(e.Name)[0])
		case e.Name != odd || e.Ts < ends[e.Tid] && e.Ts+e.Dur > ends[e.Tid]:
			t.Errorf("%+v is on the wrong track", e)
		default:
			ends[e.Tid] = e.Ts + e.Dur
			others++
		}
	}
	testkit.Equal(t, "the first track", first, []string{"region all", "region exchange", "call Barrier", "call Finalize"})
	testkit.Equal(t, "the workers' regions", others, 3)

	run(t, subject, "-n", "1", "regions").ends(0, "^$")
	profile(t, "1", subject, "many-regions").ends(0, `\n +other +4745 `, `and 236 more\n`, `Barrier +blocking\.go`)
}

func TestTraceLeavesOutShortCalls(t *testing.T) {
	unraced(t) // under which few calls are short
	unsimulated(t)
	name := t.TempDir() + "/trace.json"
	run(t, "PGAS_TRACE="+name, pgasrun, "-n", "1", "-profile", subject, "many-events").ends(0, `^pgas: profile`, `Barrier +talks\.go:\d+ +70000 `)
	tr := readTrace(t, name)
	for _, e := range tr.TraceEvents[1:] {
		testkit.Equal(t, "lasts 10 µs", e.Dur >= 10, true)
	}
	testkit.Equal(t, "dropped, and all", []int{tr.OtherData.Dropped, tr.OtherData.TooShort + len(tr.TraceEvents) - 1}, []int{0, 70001})
}

func TestSitesKeepTheDirectoriesThatTellThemApart(t *testing.T) {
	t.Parallel()
	profile(t, "2", subject, "namesakes").ends(0, `Barrier +left/step/main\.go:40 `, `Barrier +right/step/main\.go:40 `, `Reduce +only\.go:7 `)
}
