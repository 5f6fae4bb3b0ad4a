package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// listening starts a job of two PEs that name the signals they get.
func listening(j *job) *job {
	j.t.Helper()
	j.start().awaitText(&j.stdout, "ready")
	return j
}

func (j *job) send(sig syscall.Signal) *job {
	j.t.Helper()
	testkit.Must(j.t, j.Process.Signal(sig))
	return j
}

func (j *job) bothGet(sig syscall.Signal) *job {
	j.t.Helper()
	for pe := range 2 {
		j.awaitText(&j.stdout, fmt.Sprintf("PE %d got %d\n", pe, sig))
	}
	return j
}

func TestUserSignalsReachThePEs(t *testing.T) {
	t.Parallel()
	for _, j := range []*job{
		command(t, subject, "-n", "2", "listen"),
		command(t, pgasrun, "-n", "2", "sh", "-c", `"$0" listen && true`, subject),
	} {
		listening(j).send(syscall.SIGUSR1).bothGet(syscall.SIGUSR1).awaitText(&j.stderr, "the PEs are here")
		j.send(syscall.SIGUSR2).bothGet(syscall.SIGUSR2).finish().ends(0)
	}
}

func TestUserSignalWaitsForAPEToJoin(t *testing.T) {
	t.Parallel()
	j := command(t, pgasrun, "sh", "-c", `echo wrapper; read _; exec "$0" listen`, subject)
	resume := j.input()
	j.start().awaitText(&j.stdout, "wrapper")
	j.send(syscall.SIGUSR1).awaitText(&j.stderr, "not yet in Init")
	testkit.Must(t, resume.Close())
	j.awaitText(&j.stdout, fmt.Sprintf("PE 0 got %d\n", syscall.SIGUSR1))
	j.send(syscall.SIGUSR2).finish().ends(0)
}

func TestGrace(t *testing.T) {
	t.Parallel()
	long(t)
	for _, j := range []*job{
		command(t, subject, "-n", "2", "-grace", "30ms", "listen"),
		command(t, pgasrun, "-n", "2", subject, "-grace", "30ms", "listen"),
		command(t, "PGAS_GRACE=30ms", subject, "-n", "2", "-grace", "1h", "listen"),
		command(t, "PGAS_GRACE=1h", pgasrun, "-n", "2", "-grace", "30ms", subject, "listen"),
	} {
		listening(j).send(syscall.SIGTERM).finish().ends(143, `still ran 30ms after.*PGAS_GRACE.*\n.*ended by SIGTERM\n$`)
	}
	listening(command(t, "PGAS_GRACE=1h", subject, "failed-checkpoint")).send(syscall.SIGTERM).finish().ends(143, `failed: no room\n.*ended by SIGTERM\n$`)
}

// A scheduler signals every process, which kills the wrappers.
func TestGraceOutlivesWrappers(t *testing.T) {
	t.Parallel()
	j := listening(command(t, pgasrun, "-n", "2", "-grace", "1h", "sh", "-c", `"$0" listen; true`, subject))
	testkit.Must(t, syscall.Kill(-j.Process.Pid, syscall.SIGTERM))
	j.bothGet(syscall.SIGTERM)
	time.Sleep(1200 * time.Millisecond) // past the default grace
	j.send(syscall.SIGUSR2).bothGet(syscall.SIGUSR2).finish().ends(143, `^pgas: the job was ended by SIGTERM\n$`)
}

func TestSecondSignalEndsTheGrace(t *testing.T) {
	t.Parallel()
	j := listening(command(t, subject, "-n", "2", "-grace", "1h", "listen")).send(syscall.SIGTERM).bothGet(syscall.SIGTERM)
	j.eventually("a signal counts as the second", func() bool {
		_ = j.Process.Signal(syscall.SIGTERM)
		return strings.Contains(j.stderr.String(), "ended by SIGTERM")
	})
	j.finish().ends(143)
}

func TestStallOption(t *testing.T) {
	t.Parallel()
	quiet := command(t, pgasrun, "-n", "6", "sh", "-c", `unset PGAS_STALL; exec "$0" -stall 0 stall`, subject)
	quiet.Env = append(quiet.Env, "PGAS_STALL=50ms") // the supervisor's own figure, to which it must not hold
	jobs := []*job{
		quiet,
		command(t, pgasrun, "-n", "6", subject, "-stall", "50ms", "stall"),
		command(t, "PGAS_STALL=50ms", subject, "-n", "6", "-stall", "0", "stall"),
	}
	for _, j := range jobs {
		release := j.input()
		j.start()
		defer func() {
			_, _ = fmt.Fprintln(release)
			j.finish().ends(0)
			testkit.Equal(t, "reports a stall", strings.Contains(j.stderr.String(), "stall:"), j != quiet)
		}()
	}
	for _, j := range jobs[1:] {
		j.awaitText(&j.stderr, "blocked for 50ms")
	}
}
