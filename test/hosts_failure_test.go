package test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// pe returns the process of a PE, which must be on the given host.
func (c *cluster) pe(host string, rank int) int {
	c.t.Helper()
	for _, pid := range c.Processes(host) {
		if env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); bytes.Contains(env, fmt.Appendf(nil, "PGAS_RANK=%d\x00", rank)) {
			return pid
		}
	}
	c.t.Fatalf("no PE %d on %s", rank, host)
	return 0
}

// named returns the processes on some hosts whose name starts with a prefix, which may be empty.
func (c *cluster) named(prefix string, hosts ...string) []int {
	return slices.DeleteFunc(c.Processes(hosts...), func(pid int) bool {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		return !strings.HasPrefix(string(name), prefix)
	})
}

// startSleepers returns once a PE that does not use goshmem runs on each host.
func (c *cluster) startSleepers(settings ...string) *job {
	c.t.Helper()
	j := c.pgasrun(append(settings, "sh", "-c", "echo ready $PGAS_RANK; exec sleep 3600")...).start()
	for rank := range c.Names {
		j.awaitText(&j.stdout, fmt.Sprint("ready ", rank))
	}
	return j
}

// awaitSleepers waits until their shells have become sleep. A process has no environment in the middle of exec.
func (c *cluster) awaitSleepers(j *job) {
	c.t.Helper()
	j.eventually("the PEs have replaced their shells", func() bool {
		return len(slices.DeleteFunc(c.named("sleep"), func(pid int) bool {
			env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			return len(env) == 0
		})) == len(c.Names)
	})
}

func (c *cluster) kill(sig syscall.Signal, pids ...int) {
	c.t.Helper()
	for _, pid := range pids {
		testkit.Must(c.t, syscall.Kill(pid, sig))
	}
}

// stop returns once the signal has had its effect.
func (c *cluster) stop(j *job, pids ...int) {
	c.t.Helper()
	c.kill(syscall.SIGSTOP, pids...)
	j.eventually("they have stopped", func() bool { return !slices.ContainsFunc(pids, isRunning) })
}

func hasState(pid int, state string) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.Contains(stat, []byte(") "+state+" "))
}

func isRunning(pid int) bool { return !hasState(pid, "T") }

func TestHostsEndWhenAPEIsKilled(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	j := c.pgasrun(append(noTimeouts, fabricSubject(t), "busy")...).start()
	j.awaitText(&j.stdout, "running")
	c.kill(syscall.SIGKILL, c.pe("host2", 1))
	c.finish(j).ends(137, `^pgas: PE 1 was killed by SIGKILL \(on host2\)\n$`)
}

// BenchmarkHostsEndAfterAKill times a job on two hosts from a SIGKILL on the second until pgasrun has exited.
func BenchmarkHostsEndAfterAKill(b *testing.B) {
	for _, victim := range []string{"PE", "agent"} {
		b.Run(victim, func(b *testing.B) {
			c, subject := newCluster(b, 2), fabricSubject(b)
			for b.Loop() {
				b.StopTimer()
				j := c.pgasrun(subject, "listen").start()
				j.awaitText(&j.stdout, "ready")
				pids, status := []int{c.pe("host2", 1)}, 137
				if victim == "agent" {
					pids, status = c.named("pgasrun", "host2"), 1
				}
				b.StartTimer()
				c.kill(syscall.SIGKILL, pids...)
				j.wait()
				b.StopTimer()
				c.finish(j).ends(status, "host2")
				b.StartTimer()
			}
		})
	}
}

func TestHostsKeepEveryStatus(t *testing.T) {
	t.Parallel()
	slow(t)
	c, subject := newCluster(t, 2), fabricSubject(t)
	for _, f := range faults {
		report := f.report
		if strings.Contains(report, "pgas:") && strings.HasSuffix(report, `\n$`) {
			report = strings.TrimSuffix(report, `\n$`) + ` \(on host\d\)\n$`
		}
		c.run(subject, f.subject).ends(f.status, report)
	}
	c.run(subject, "deferred-finalize").ends(2, "panic: last words", "PE 1 exited with status 2")
	c.run(subject, "again-alone").ends(1, `PE 1 exited with status 0 without joining.*\(on host2\)`)
	c.run("sh", "-c", `[ $PGAS_RANK = 1 ] || exec "$0" hello`, subject).ends(1, `^pgas: PE 1 exited with status 0 without joining.*\(on host2\)\n$`)
	c.run("sh", "-c", `"$0" kill; exec sleep 3600`, subject).ends(1, `PE 1 died.*\(on host2\)`)
}

func TestHostsEndWhenOneIsLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	if !testkit.Tuned {
		t.Skip("on the portable path, only PEs that use goshmem die with their supervisor")
	}
	j := c.startSleepers(noTimeouts...)
	c.kill(syscall.SIGKILL, c.named("pgasrun", "host2")...)
	c.finish(j).ends(1, `^pgas: lost the connection to host2 \(signal: killed\).*\n$`)

	j = c.startSleepers(shortTimeout)
	c.kill(syscall.SIGSTOP, c.Processes("host1")...)
	c.finish(j).ends(1, `^pgas: lost host1, which has been silent for 3s.*PGAS_HOST_TIMEOUT\n$`)
}

func TestHostsEndAtASignalWhileOneIsSilent(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	j := c.pgasrun(fabricSubject(t), "exit-on-signal").start()
	j.awaitText(&j.stdout, "ready")
	c.stop(j, c.Processes("host2")...)
	c.kill(syscall.SIGUSR2, c.pe("host1", 0))
	j.eventually("host1 has ended well", func() bool { return len(c.Processes("host1")) == 0 })
	c.kill(syscall.SIGINT, j.Process.Pid)
	c.finish(j).ends(130, `lost host2, which has been silent for 3s: check that host and the network to it\n`)
}

func TestHostsEndWithPgasrun(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	for _, settings := range [][]string{nil, {c.privateTemp(), "-copy"}} {
		j := c.startSleepers(append(noTimeouts, settings...)...)
		c.kill(syscall.SIGKILL, j.Process.Pid)
		c.finish(j)
	}

	j := c.startSleepers(shortTimeout)
	c.kill(syscall.SIGSTOP, j.Process.Pid)
	j.eventually("the hosts give up", func() bool { return len(c.Processes()) == 0 })
	c.kill(syscall.SIGCONT, j.Process.Pid)
	c.finish(j).ends(1, "no word from this pgasrun, as when that is stopped.: pause a job with Ctrl-Z")
}

// The stand-in for ssh is not affected by a cut, like a login over a management network.
func TestHostsEndWhenOnlyTheDataLinkIsCut(t *testing.T) {
	t.Parallel()
	slow(t)
	c, subject := newCluster(t, 2), fabricSubject(t)
	for name, says := range map[string]string{"busy": "running", "listen": "ready"} {
		j := c.pgasrun(shortTimeout, subject, name).start()
		j.awaitText(&j.stdout, says)
		c.Cut("host2")
		c.finish(j).ends(1, `^pgas: PE . failed: PE . lost its connection to PE .*\n$`, "on host1", "on host2")
		c.Mend("host2")
	}
	c.Cut("host2")
	c.run(shortTimeout, subject, "hello").ends(1, `^pgas: PE . failed: PE . cannot reach PE .*firewall.*\n$`, "on host1", "on host2")
}

type refusal struct {
	status int
	want   string
	words  []string
}

func (c *cluster) refuses(cases ...refusal) {
	c.t.Helper()
	for _, r := range cases {
		j := c.run(r.words...).ends(r.status, `^pgas: [^\n]*`+r.want+`[^\n]*\n$`)
		testkit.Equal(c.t, "output", j.stdout.String(), "")
	}
}

func TestHostsThatCannotStartGetOneLine(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	testkit.Must(t, build())
	onHost2 := func(code string) string { return c.sshThat(`[ $(hostname) = host1 ] || { ` + code + `; }`) }
	testkit.Must(t, os.Rename(script(t, "echo started"), c.LocalOn("host1")+"/program"))
	self, err := os.Stat(pgasrun)
	testkit.Must(t, err)
	roomForPgasrun := c.sshThat(fmt.Sprintf("mount -t tmpfs -o size=%d none %s; export TMPDIR=%[2]s", self.Size()+256<<10, c.Local))
	c.refuses(
		refusal{1, "cannot log in to nowhere .*Could not resolve.*check the name", []string{"-host", "nowhere", "hostname"}},
		refusal{1, "cannot log in to host1 .*PGAS_SSH", []string{"PGAS_SSH=/no/ssh", "hostname"}},
		refusal{1, "cannot log in to host2, which has not answered in 10s", []string{shortTimeout, onHost2("exec sleep 3600"), "hostname"}},
		refusal{127, "cannot run pgasrun on host2 .*not found.*-copy", []string{onHost2("mount -t tmpfs none " + bin), "hostname"}},
		refusal{126, "cannot run the copy of pgasrun on host. .*mkdir.*TMPDIR", []string{c.sshThat("export TMPDIR=/no/dir"), "-copy", "hostname"}},
		refusal{126, `cannot copy the program .*no space.*more room \(on host.\)`, append(noTimeouts, roomForPgasrun, "-copy", subject, "hello")},
		refusal{1, "pgasrun on host2 is of goshmem 9, .*same version", []string{onHost2("echo pgasrun supervises this host: goshmem 9; exec cat >/dev/null"), "hostname"}},
		refusal{127, `program was not found.*-copy \(on host2\)`, []string{c.Local + "/program"}},
		refusal{1, `-tags libfabric \(on host.\)`, []string{"-n", "4", subject, "hello"}},
		refusal{1, `-tags libfabric \(on host.\)`, []string{"-n", "4", "env", subject, "hello"}},
	)

	testkit.Must(t, os.Mkdir(c.Local+"/work", 0o777))
	j := c.pgasrun("hostname")
	j.Dir = c.Local + "/work"
	c.finish(j.start()).ends(1, `^pgas: cannot enter the working directory .*all hosts.*\n$`)
}

func TestHostsWithoutAFabricGetOneLine(t *testing.T) {
	t.Parallel()
	c, subject := newCluster(t, 2), fabricSubject(t)
	c.refuses(
		refusal{1, `/no/libfabric.so.*PGAS_LIBFABRIC.*\(on host.\)`, []string{"PGAS_LIBFABRIC=/no/libfabric.so", "-n", "4", subject, "hello"}},
		refusal{1, `FI_PROVIDER.*\(on host.\)`, []string{"FI_PROVIDER=none", subject, "hello"}},
	)
}

func TestHostsRefuseAFileThatTheyDoNotShare(t *testing.T) {
	t.Parallel()
	slow(t)
	c, program := newCluster(t, 2), withFabric(t, "examples/checkpoint")
	c.run(program, "-write", c.Local+"/grid").ends(1, `^pgas: PE . failed: .*grid.*share.*\n$`)
	files, _ := filepath.Glob(c.LocalOn("*") + "/*")
	testkit.Equal(t, "files on the hosts", files, nil)
}

var hostKills = flag.Int("host-kills", 3, "rounds of TestHostsChaos")

// TestHostsChaos kills any process of a job: pgasrun, a login's shell, a supervisor or a PE.
// Every other round does so during start-up.
func TestHostsChaos(t *testing.T) {
	t.Parallel()
	const perCluster = 20
	for first := 0; first < *hostKills; first += perCluster {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			killAtRandom(t, rand.New(rand.NewPCG(3, 4+uint64(first))), min(perCluster, *hostKills-first))
		})
	}
}

func killAtRandom(t *testing.T, random *rand.Rand, rounds int) {
	c, subject := newCluster(t, 3), fabricSubject(t)
	for round := range rounds {
		words := []string{c.privateTemp(), "-n", fmt.Sprint(2 + random.IntN(3)), subject, "busy"}
		if random.IntN(2) == 0 {
			words = slices.Insert(words, 1, "-copy")
		}
		j := c.pgasrun(words...).start()
		if round%2 == 1 {
			j.awaitText(&j.stdout, "running")
		}
		time.Sleep(time.Duration(random.IntN(1<<(14+random.IntN(6)))) * time.Microsecond)
		runs := func() bool { return strings.Contains(j.stdout.String(), "running") }
		wasStarting := !runs()
		pids, pick := append(c.Processes(), j.Process.Pid), random.IntN(1000)
		_ = syscall.Kill(pids[pick%len(pids)], syscall.SIGKILL)
		if wasStarting { // the victim may have been a step of a login that was just ending by itself
			j.eventually("it runs, or has ended", func() bool { return runs() || hasState(j.Process.Pid, "Z") })
			_ = j.Process.Kill()
		}
		if c.awaitEmpty(j.finishKilled()); j.status != -1 {
			matches(t, fmt.Sprint(j.status, " ", &j.stderr), `^(1|126|127|137) pgas: .*host\d.*\n$`)
		}
	}
}
