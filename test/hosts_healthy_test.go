package test

import (
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// This file has healthy jobs that the control plane might take for dead.

// talk starts a job whose PEs talk until its input is closed.
func talk(j *job) io.Closer {
	j.t.Helper()
	input := j.input()
	j.start().awaitText(&j.stdout, "running")
	return input
}

func TestHostsOutlastACutUnderARealSSHD(t *testing.T) {
	t.Parallel()
	const warning = `pgas: warning: host3 has been silent for 10s; the job ends if that lasts for 1m0s\n`
	const ofTheData = `(pgas: PE . on host. has had no answer.*\n)*` // its connections recover at their own times
	for cut, want := range map[time.Duration]string{7 * time.Second: "(" + warning + ")?", 25 * time.Second: warning} {
		t.Run(cut.String(), func(t *testing.T) {
			t.Parallel()
			c := newSSHCluster(t)
			j := c.command("user", "-host", "host2,host3", fabricSubject(t), "barriers")
			input := talk(j)
			c.Cut("host3")
			time.Sleep(cut)
			c.Mend("host3")
			testkit.Must(t, input.Close())
			c.finish(j).ends(0, "^"+ofTheData+want+ofTheData+"$")
		})
	}
}

func TestHostsKeepTheirLoginsOnASaturatedLink(t *testing.T) {
	t.Parallel()
	c := newSSHCluster(t)
	c.Shape("host3", "10mbit")
	c.settings = impatient
	for _, name := range []string{"long-put", "long-get"} {
		c.finish(c.start("user", "-host", "host2,host3", fabricSubject(t), name, "7")).ends(0, "^$")
	}
}

func TestHostsGetACopyOverASlowLink(t *testing.T) {
	t.Parallel()
	c := newSSHCluster(t)
	testkit.Must(t, build())
	file, err := os.Stat(pgasrun)
	testkit.Must(t, err)
	const seconds = 15 // longer than a login may be silent
	c.Shape("host3", fmt.Sprint(file.Size()/seconds, "bps"))
	c.settings = impatient
	c.finish(c.start("user", "-copy", "-host", "host3", "true")).ends(0, "^$")
}

func TestHostsRunTwoJobsWithControlMaster(t *testing.T) {
	t.Parallel()
	c := newSSHCluster(t)
	file, err := os.OpenFile(c.dir+"/ssh_config", os.O_APPEND|os.O_WRONLY, 0)
	testkit.Must(t, err)
	_, _ = fmt.Fprintf(file, "ControlMaster auto\nControlPath %s/master-%%h\n", c.Dir())
	testkit.Must(t, file.Close())

	words := []string{"-host", "host2", "sh", "-c", "echo running; exec cat"}
	first, second := c.command("user", words...), c.command("user", words...)
	endFirst, endSecond := talk(first), talk(second)
	testkit.Must(t, endFirst.Close())
	first.finish().ends(0, "^$")
	testkit.Must(t, endSecond.Close())
	c.finish(second).ends(0, "^$")
}

func TestHostsThatHaveFinishedAreLetGo(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	j := c.pgasrun("sh", "-c", `[ $PGAS_RANK = 0 ] || echo running; exec cat`)
	input := talk(j)
	j.eventually("nothing is left on host2", func() bool { return len(c.Processes("host2")) == 0 })
	testkit.Must(t, input.Close())
	c.finish(j).ends(0, "^$")
}

func TestHostsStopAtCtrlZAndGoOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	j := c.pgasrun(append(impatient, "-n", "3", fabricSubject(t), "barriers")...)
	input := talk(j)
	all := append(c.named("subject"), j.Process.Pid)
	testkit.Equal(t, "processes", len(all), 4)
	suspend := func() {
		c.kill(syscall.SIGTSTP, -j.Process.Pid)
		j.eventually("all have stopped", func() bool { return !slices.ContainsFunc(all, isRunning) })
	}
	suspend()
	time.Sleep(5 * time.Second)
	c.kill(syscall.SIGCONT, -j.Process.Pid)
	testkit.Must(t, input.Close())
	c.finish(j).ends(0, "^$")

	j = c.startSleepers()
	all = append(c.named("s"), j.Process.Pid) // sh or sleep
	suspend()
	c.kill(syscall.SIGKILL, j.Process.Pid)
	c.finish(j)
}

// Each PE owns its host's connection here, and gets no turn for it in some five seconds.
func TestPMIHostsOutlastPEsThatAreBusy(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 2)
	c.launch(append(impatient, "GOMAXPROCS=1", "-n", "2", c.subject, "computing-in-turn", "1000")...).start().waitForAll().ends(0, "^$")
}
