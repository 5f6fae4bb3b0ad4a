package test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

const joinSecret = "PGAS_SECRET=0123456789abcdef"

// on prepares a command on a host. Leading NAME=value words go into its environment.
func (c *cluster) on(host string, words ...string) *job {
	c.t.Helper()
	settings := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	return command(c.t, slices.Concat(words[:settings], c.Command(host, words[settings], words[settings+1:]...).Args)...)
}

// node prepares host k+1 as node k of a job on all the hosts. Later settings override earlier ones.
func (c *cluster) node(k int, words ...string) *job {
	c.t.Helper()
	return c.on(c.Names[k], append([]string{joinSecret, "PGAS_JOIN=host1:7411", fmt.Sprint("PGAS_NODES=", len(c.Names)), fmt.Sprint("PGAS_NODE=", k)}, words...)...)
}

// nodes are the processes that form one job.
type nodes []*job

func (c *cluster) startNodes(words ...string) (all nodes) {
	c.t.Helper()
	for k := range c.Names {
		all = append(all, c.node(k, words...).start())
	}
	return all
}

// startSleepingNodes returns once a PE that does not use goshmem runs on each.
func (c *cluster) startSleepingNodes(settings ...string) nodes {
	c.t.Helper()
	return c.startNodes(append(settings, pgasrun, "sh", "-c", "echo ready; exec sleep 3600")...).await("ready")
}

func (all nodes) await(text string) nodes {
	for _, j := range all {
		j.t.Helper()
		j.awaitText(&j.stdout, text)
	}
	return all
}

// end requires that all have one status and one last line, and that the patterns match what each has said.
func (all nodes) end(status int, patterns ...string) nodes {
	lastLine := regexp.MustCompile(`.*\n?$`).FindString
	for _, j := range all {
		j.t.Helper()
		j.finish().ends(status, patterns...)
		testkit.Equal(j.t, "the last line", lastLine(j.stderr.String()), lastLine(all[0].stderr.String()))
	}
	return all
}

// awaitTCP waits until one of a host's counters in /proc/net/snmp has reached a value.
func (c *cluster) awaitTCP(j *job, host, counter string, atLeast int) {
	c.t.Helper()
	j.eventually(host+" has "+counter, func() bool {
		text, err := c.Command(host, "grep", "^Tcp:", "/proc/net/snmp").Output()
		testkit.Must(c.t, err)
		words, count := strings.Fields(string(text)), 0
		_, err = fmt.Sscan(words[len(words)/2+slices.Index(words, counter)], &count)
		testkit.Must(c.t, err)
		return count >= atLeast
	})
}

// startFirst returns once node 0 listens, which it shows by dialling itself, or another node has been refused.
func (c *cluster) startFirst(k int, words ...string) *job {
	c.t.Helper()
	j := c.node(k, words...).start()
	c.awaitTCP(j, c.Names[k], "ActiveOpens", 1)
	return j
}

// freeAddress is for nodes that need no test hosts.
func freeAddress(t *testing.T) string {
	syscall.ForkLock.RLock() // so that no child inherits the socket
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	testkit.Must(t, err)
	syscall.CloseOnExec(socket)
	testkit.Must(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	testkit.Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	testkit.Must(t, err)
	release := func() { testkit.Must(t, syscall.Close(socket)) }
	if runtime.GOOS == "linux" { // there it keeps the port from being picked again, and yet lets node 0 listen
		t.Cleanup(release)
	} else {
		release()
	}
	return fmt.Sprint("127.0.0.1:", address.(*syscall.SockaddrInet4).Port)
}

func TestJoinFromTwoTerminals(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	address := freeAddress(t)
	const show = `echo "PE $PGAS_RANK [$(cat)] [$PGAS_SECRET$PGAS_JOIN$PGAS_NODES]"`
	all := nodes{
		command(t, joinSecret, "JOB_COMPLETION_INDEX=1", pgasrun, "-join", address, "-nodes", "2", "-node", "0", "-n", "3", "sh", "-c", show),
		command(t, joinSecret+"\r\n", "PGAS_JOIN= "+address, "PGAS_NODES=2 ", "JOB_COMPLETION_INDEX=1", pgasrun, "-tag", "-n", "3", "sh", "-c", show),
	}
	for _, j := range all {
		j.Stdin = strings.NewReader("input")
		j.start()
	}
	all.end(0, "^$")
	testkit.Equal(t, "node 0's lines", sortedLines(&all[0].stdout), []string{"PE 0 [input] []", "PE 1 [] []"})
	testkit.Equal(t, "node 1's lines", sortedLines(&all[1].stdout), []string{"[2] PE 2 [] []"})

	run(t, "JOB_COMPLETION_INDEX=1", subject, "hello").prints("PE 2 of 3") // one run of a sweep
}

func TestJoinSettingsAreChecked(t *testing.T) {
	t.Parallel()
	good := []string{joinSecret, "PGAS_JOIN=127.0.0.1:7411", "PGAS_NODES=2", "PGAS_NODE=1", "PGAS_JOIN_TIMEOUT=1ms"}
	for want, words := range map[string][]string{
		`PGAS_JOIN \(-join\) is unset`:              {"PGAS_JOIN=", pgasrun},
		`is "127.0.0.1", .* a host and a port`:      {pgasrun, "-join", "127.0.0.1"},
		`PGAS_NODES \(-nodes\) is "two"`:            {pgasrun, "-nodes", "two"},
		`PGAS_NODE \(-node\) is unset.*from 0 to 1`: {"PGAS_NODE=", pgasrun},
		`JOB_COMPLETION_INDEX is "2"`:               {"PGAS_NODE=", "JOB_COMPLETION_INDEX=2", pgasrun},
		`PGAS_SECRET has 0 bytes`:                   {"PGAS_SECRET=", pgasrun},
		`PGAS_SECRET has 15 bytes`:                  {"PGAS_SECRET=0123456789abcde", pgasrun},
		`PGAS_JOIN_TIMEOUT is "10"`:                 {"PGAS_JOIN_TIMEOUT=10", pgasrun},
		`2 nodes need at least as many PEs`:         {pgasrun, "-n", "1"},
		`cannot run 5000 PEs`:                       {"PGAS_SIMULATE=", pgasrun, "-nodes", "5000"},
		`for one machine`:                           {pgasrun, "-simulate", "2"},
		`no list of hosts`:                          {"PGAS_SSH=false", pgasrun, "-host", "localhost"},
	} {
		run(t, slices.Concat(good, words, []string{"true"})...).ends(2, `^[^\n]*`+want+`[^\n]*\n$`)
	}
	run(t, append(good, ring)...).ends(1, `^pgas: PGAS_JOIN .* is set, but this program cannot run on several hosts: .*-tags libfabric.*\n$`)
	run(t, append(good, subject, "size")...).ends(1, `^[^\n]*PGAS_JOIN .* start this program with pgasrun.*\n$`)
}

func TestJoinNamesATakenPort(t *testing.T) {
	t.Parallel()
	long(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	run(t, joinSecret, pgasrun, "-join", listener.Addr().String(), "-nodes", "1", "-node", "0", "true").ends(1, `^pgas: node 0 cannot listen .*in use.*another port.*\n$`)
	testkit.Must(t, listener.Close())
}

func TestJoinHostsInAnyOrder(t *testing.T) {
	t.Parallel()
	ring := withFabric(t, "examples/ring")
	for first := range 2 {
		c := newCluster(t, 3)
		all := make(nodes, 3)
		all[2*first], all[1] = c.startFirst(2*first, ring, "-n", "4"), c.startFirst(1, ring, "-n", "4")
		all[2-2*first] = c.node(2-2*first, ring, "-n", "4").start()
		all.end(0, "^$")
		all[0].prints(`ring of 4`, "counts down to 0", "PE 0 done", "PE 1 done")
		all[1].prints("^PE 2 done\n$")
		all[2].prints("^PE 3 done\n$")
	}
}

// Containers on one kernel may even have one name. Each still has memory of its own.
func TestJoinHostsOfOneName(t *testing.T) {
	t.Parallel()
	all := newCluster(t, 2).startNodes("sh", "-c", `hostname same && exec "$@"`, "sh", fabricSubject(t), "-n", "4", "nodes").end(0, "^$")
	all[0].prints(`^(PE [01] of 4 on same: 2 on its node, sum 6\n){2}$`)
	all[1].prints(`^(PE [23] of 4 on same: 2 on its node, sum 6\n){2}$`)
}

func TestJoinHostsOnOneMachine(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	words := []string{"PGAS_JOIN=localhost:7411", "PGAS_NODES=2", fabricSubject(t), "-n", "2", "nodes"}
	first := c.startFirst(0, words...)
	c.on("host1", needs(t, "bash"), "-c", ": </dev/tcp/host1/7411").start().finish().ends(1, "refused")
	for _, j := range (nodes{first, c.node(0, append([]string{"PGAS_NODE=1"}, words...)...).start()}).end(0, "^$") {
		j.prints("^PE . of 2 on host1: 1 on its node, sum 1\n$")
	}
}

func TestJoinHostsByANameThatComesLate(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	late := []string{"PGAS_JOIN=late:7411", pgasrun, "echo", "ran"}
	all := nodes{c.node(0, late...).start(), c.node(1, late...).start(), c.node(2, late[1:]...).start()}
	for _, j := range all {
		j.awaitText(&j.stderr, "\n")
	}
	names, err := os.OpenFile(c.Dir()+"/etc-hosts", os.O_WRONLY|os.O_APPEND, 0)
	testkit.Must(t, err)
	_, err = names.WriteString("10.99.0.1 late\n")
	testkit.Must(t, err)
	testkit.Must(t, names.Close())
	for k, whom := range []string{"node 1", `node 0 at late:7411 \(.*no such host\)`, "node 1"} {
		all[k].finish().prints("^ran\n$").ends(0, fmt.Sprintf("^pgas: node %d is waiting for %s, for up to 10m0s\n$", k, whom))
	}
}

func TestJoinHostsAreNotDisturbedByStrangers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	first := c.startFirst(0, pgasrun, "echo", "ran")
	c.node(1, joinSecret+"x", pgasrun, "echo", "ran").start().finish().ends(1, `^pgas: what answers at host1:7411 does not have this node's PGAS_SECRET.*\n$`)

	// A port scan, a health check, and a connection that stays open and says nothing.
	stranger := c.on("host2", needs(t, "bash"), "-c", `to=/dev/tcp/host1/7411; : <$to && echo 'GET / HTTP/1.0' >$to && exec 3<$to && echo open && exec cat <&3`).start()
	stranger.awaitText(&stranger.stdout, "open")
	for _, j := range (nodes{first, c.node(1, pgasrun, "echo", "ran").start()}).end(0, "^$") {
		j.prints("^ran\n$")
	}
	stranger.finish()
}

func TestJoinHostsThatDisagreeAreAllTold(t *testing.T) {
	t.Parallel()
	for want, odd := range map[string][]string{
		`both host. at 10.99.0.. and host. at 10.99.0.. claim to be node 1: .*PGAS_NODE`: {"-node", "1"},
		`both host1 and host3 at 10.99.0.3 claim to be node 0`:                           {"-node", "0"},
		`node 2 \(host3 at 10.99.0.3\) counts 3 nodes, and node 0 counts 4`:              {"-nodes", "3"},
		`node 2 \(host3 at 10.99.0.3\) counts 5 PEs, and node 0 counts 4`:                {"-n", "5"},
	} {
		c := newCluster(t, 4)
		all := nodes{c.startFirst(0, pgasrun, "echo", "ran"), c.startFirst(1, pgasrun, "echo", "ran")}
		all = append(all, c.node(2, slices.Concat([]string{pgasrun}, odd, []string{"echo", "ran"})...).start())
		all[0].awaitText(&all[0].stderr, "\n")
		all = append(all, c.node(3, pgasrun, "echo", "ran").start()) // it comes when all is over
		for _, j := range all.end(2, "^pgas: "+want+".*\n$") {
			testkit.Equal(t, "output", j.stdout.String(), "")
		}
	}

	c := newCluster(t, 2)
	nodes{c.startFirst(0, pgasrun, "true"), c.node(0, pgasrun, "true").start()}.end(2, "^pgas: both host1 and host1 at .* claim to be node 0.*\n$")
}

func TestJoinHostsOfDifferentBuildsAreAllTold(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	stale := copyProgram(t, fabricSubject(t), t.TempDir()+"/stale/subject", true)
	nodes{c.node(0, fabricSubject(t), "hello").start(), c.node(1, stale, "hello").start()}.
		end(1, `^pgas: PEs run different builds.*\n +PEs 0-1 on node 0: .*\n +PE 2 on node 1: .*/stale/subject\n`)
}

func TestJoinHostsGiveUpOnOneThatNeverComes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 4)
	nodes{c.startFirst(1, pgasrun, "true"), c.node(0, "PGAS_JOIN_TIMEOUT=3s", pgasrun, "true").start()}.
		end(1, `^pgas: waited 3s in vain for nodes 2-3: .*PGAS_JOIN_TIMEOUT\n$`)

	for _, k := range []int{0, 2} {
		c := newCluster(t, 3)
		j := c.startFirst(k, pgasrun, "true")
		testkit.Must(t, j.Process.Signal(syscall.SIGTERM))
		j.finish().ends(143, "^pgas: the job was ended by SIGTERM.*\n$")
	}
	c.node(1, pgasrun, "-timeout", "100ms", "true").start().finish().ends(124, "timed out after 100ms", "node 0 does not answer")
}

func TestJoinHostsEndWithOneThatIsKilled(t *testing.T) {
	t.Parallel()
	if !testkit.Tuned {
		t.Skip("on the portable path, only PEs that use goshmem die with their supervisor")
	}
	c := newCluster(t, 3)
	for victim := range 2 {
		all := c.startSleepingNodes()
		testkit.Must(t, all[victim].Process.Kill())
		all[victim].finish()
		slices.Delete(all, victim, victim+1).end(1, fmt.Sprintf("^pgas: lost the connection to node %d: .*\n$", victim))
		c.node(victim, "PGAS_JOIN_TIMEOUT=500ms", pgasrun, "true").start().finish().
			ends(1, `^pgas: waited 500ms in vain for (nodes 1-2|node 0 at host1:7411).*again if their job has ended.*\n$`)
	}
}

func TestJoinHostsEndWithOneThatIsKilledWhileItWaits(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	first, victim := c.startFirst(0, pgasrun, "true"), c.node(1, pgasrun, "true").start()
	c.awaitTCP(victim, "host2", "OutSegs", 12) // more than it takes to greet
	testkit.Must(t, victim.Process.Kill())
	victim.finish()
	first.awaitText(&first.stderr, "\n")
	nodes{first, c.node(1, pgasrun, "true").start()}.end(1, "^pgas: lost the connection to node 1: .*\n$")
}

// In a script of several jobs, a node may start the next while node 0 still writes the last one's output.
func TestJoinHostsRunOneJobAfterAnother(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	slow := c.node(0, pgasrun, "head", "-c", "100000", "/dev/zero")
	slow.Stdout = w
	slow.start()
	testkit.Must(t, w.Close())
	c.node(1, pgasrun, "true").start().finish().ends(0, "^$")

	early := c.node(1, pgasrun, "true").start()
	c.awaitTCP(early, "host1", "PassiveOpens", 5)
	_, err = io.Copy(io.Discard, r)
	testkit.Must(t, errors.Join(err, r.Close()))
	slow.finish().ends(0, "^$")
	nodes{c.node(0, pgasrun, "true").start(), early}.end(0, "^$")
}

// Node 0's timeout holds for all.
func TestJoinHostsEndWithOneThatIsCutOff(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	sleep := []string{shortTimeout, pgasrun, "sh", "-c", "echo ready; exec sleep 3600"}
	all := nodes{c.node(0, sleep...).start(), c.node(1, sleep[1:]...).start(), c.node(2, sleep[1:]...).start()}.await("ready")
	c.Cut("host3")
	all[:2].end(1, "^pgas: lost node 2, which has been silent for 3s.*\n$")
	all[2:].end(1, "^pgas: lost node 0, which has been silent for 3s.*\n$")
}

func TestJoinHostsTurnAwayALatecomer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	all := c.startSleepingNodes()
	c.node(1, pgasrun, "true").start().finish().ends(1, "^pgas: the job at host1:7411 has started without this node.*claim to be node 1.*\n$")
	testkit.Must(t, all[1].Process.Signal(syscall.SIGTERM))
	all.end(143, `^pgas: warning: turned a node away.*\npgas: the job was ended by SIGTERM \(on node 1\)\n$`)
}

func TestJoinHostsShareAFailure(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.startNodes(fabricSubject(t), "kill").end(137, `pgas: PE 1 was killed by SIGKILL \(on node 1\)\n$`)

	// The PEs of nodes 0 and 1 have ended well by then.
	all := nodes{c.node(0, pgasrun, "echo", "done").start(), c.node(1, pgasrun, "echo", "done").start()}
	last := c.node(2, pgasrun, "sh", "-c", "until [ -e $0 ]; do sleep 0.01; done; exit 7", c.Dir()+"/go").start()
	all.await("done")
	testkit.Must(t, os.WriteFile(c.Dir()+"/go", nil, 0o666))
	append(all, last).end(7, `^pgas: PE 2 exited with status 7 \(on node 2\)\n$`)

	nodes{c.node(0, pgasrun, "sleep", "3600").start(), c.node(1, pgasrun, "sleep", "3600").start(), c.node(2, pgasrun, "-timeout", "3s", "sleep", "3600").start()}.
		end(124, "^pgas: the job timed out after 3s, here:\n +PEs 0-2 +not yet in Init")
}

// A scheduler's signals to several nodes are one request. Only a second to one node cuts the grace period short.
func TestJoinHostsShareSignals(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	all := c.startNodes(fabricSubject(t), "-n", "2", "-grace", "1h", "listen")
	all[:1].await("ready")
	signal := func(k int, sig syscall.Signal) {
		time.Sleep(500 * time.Millisecond) // from the effect of the last, so that this is no mere repeat
		testkit.Must(t, all[k].Process.Signal(sig))
	}
	testkit.Must(t, all[1].Process.Signal(syscall.SIGTERM))
	all.await(fmt.Sprint("got ", int(syscall.SIGTERM)))
	signal(0, syscall.SIGTERM)
	signal(1, syscall.SIGUSR1)
	all.await(fmt.Sprint("got ", int(syscall.SIGUSR1)))
	for _, j := range all {
		j.awaitText(&j.stderr, "the PEs are here")
	}
	signal(0, syscall.SIGTERM)
	for k, j := range all.end(143, "^pgas: the PEs are here:\n +PEs 0-1 +running +-\npgas: the job was ended by SIGTERM \\(on node 1\\)\n$") {
		matches(t, j.stdout.String(), fmt.Sprintf(`^(ready\n)?PE %d got %d\nPE %[1]d got %[3]d\n$`, k, syscall.SIGTERM, syscall.SIGUSR1))
	}

	all = c.startNodes("PGAS_GRACE=50ms", pgasrun, "sh", "-c", `trap "" TERM; echo ready; exec sleep 3600`).await("ready")
	testkit.Must(t, all[0].Process.Signal(syscall.SIGTERM))
	all.end(143, `^pgas: PEs still ran 50ms after.*\npgas: the job was ended by SIGTERM \(on node 0\)\n$`)
}

func TestJoinHostsReportStallsToAllAndTheProfileOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	stall := []string{"PGAS_PROFILE=1", "PGAS_TRACE=" + c.Local + "/trace.json", fabricSubject(t), "-n", "6", "-stall", "1s", "stall"}
	all := nodes{c.node(0, stall...), c.node(1, stall...).start()}
	release := all[0].input()
	all[0].start()
	all[1].awaitMatch(&all[1].stderr, stallTable(t)...)
	_, _ = fmt.Fprintln(release)
	all[1].finish().ends(0, "stall: every PE")
	all[0].finish().ends(0, "stall: every PE", "pgas: profile", `\n +5 .* m?s`)
	testkit.Equal(t, "node 1 has a profile", strings.Contains(all[1].stderr.String(), "pgas: profile"), false)
	testkit.Equal(t, "the trace has events", len(readTrace(t, c.LocalOn("host1")+"/trace.json").TraceEvents) > 0, true)
	strays, err := os.ReadDir(c.LocalOn("host2"))
	testkit.Must(t, err)
	testkit.Equal(t, "files on node 1", len(strays), 0)
}
