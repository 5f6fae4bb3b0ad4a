package test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// The terminal itself sends Ctrl-C to its own node's PEs.
func TestJoinHostsGetCtrlCOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	listen := []string{fabricSubject(t), "-n", "2", "-grace", "1h", "listen"}
	all := nodes{c.node(0, listen...).start(), c.node(1, listen...)}
	keyboard := all[1].terminal()
	all[1].start()
	all[:1].await("ready")
	_, err := keyboard.WriteString("\x03")
	testkit.Must(t, err)
	all.await("got 2\n")[0].send(syscall.SIGUSR2)
	for _, j := range all.end(130, `^pgas: the job was ended by SIGINT \(on node 1\)\n$`) {
		testkit.Equal(t, "interrupts", strings.Count(j.stdout.String(), "got 2\n"), 1)
	}
}

func TestJoinHostsStopAtCtrlZAndGoOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	all := c.startSleepingNodes(shortTimeout)
	c.awaitSleepers(all[0])
	pes := []int{c.pe("host1", 0), c.pe("host2", 1), c.pe("host3", 2)}
	suspend := func(j *job) {
		c.kill(syscall.SIGTSTP, -j.Process.Pid)
		j.eventually("all have stopped", func() bool { return !isRunning(j.Process.Pid) && !slices.ContainsFunc(pes, isRunning) })
	}
	for _, j := range all[:2] {
		suspend(j)
		time.Sleep(5 * time.Second)
		c.kill(syscall.SIGCONT, -j.Process.Pid)
		j.eventually("all run", func() bool { return !slices.ContainsFunc(pes, func(pid int) bool { return !isRunning(pid) }) })
	}

	if !testkit.Tuned { // only PEs that use goshmem die with their supervisor
		return
	}
	// A failure does not wait for a node that is stopped, which learns the cause when it goes on.
	suspend(all[1])
	testkit.Must(t, all[2].Process.Kill())
	all[2].finish()
	all[:1].end(1, "^pgas: lost the connection to node 2.*\n$")
	c.kill(syscall.SIGCONT, -all[1].Process.Pid)
	all[1:2].end(1, "^pgas: lost the connection to node 2.*\n$")
}
