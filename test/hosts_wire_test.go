package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
)

// impatient settings would end, or report, a job whose slowness were taken for death or deadlock.
var impatient = []string{shortTimeout, "PGAS_STALL=3s"}

// Each transfer takes 6 s.
func TestHostsOutlastASlowLink(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"long-put", "long-get", "long-broadcast"} {
		for _, encrypt := range []string{"PGAS_ENCRYPT=1", "PGAS_ENCRYPT=0"} {
			t.Run(name+" "+encrypt, func(t *testing.T) {
				t.Parallel()
				slow(t)
				c := newCluster(t, 2)
				c.Shape("host2", "10mbit")
				c.run(append(impatient, encrypt, fabricSubject(t), name, "7")...).ends(0, "^$").prints("^arrived\narrived\n$")
			})
		}
	}
}

func TestHostsOutlastAPEThatIsBusy(t *testing.T) {
	t.Parallel()
	slow(t)
	newCluster(t, 2).run(append(impatient, "GOMAXPROCS=1", fabricSubject(t), "computing-goroutines", "1200")...).ends(0, "^$")
}

// outlasts does something to a job whose PEs talk, and then lets it end.
func (c *cluster) outlasts(disturb func(*job), settings ...string) *job {
	j := c.pgasrun(append(settings, fabricSubject(c.t), "barriers")...)
	input := j.input()
	j.start().awaitText(&j.stdout, "running")
	disturb(j)
	testkit.Must(c.t, input.Close())
	return c.finish(j)
}

func TestHostsOutlastAStoppedPE(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, 2)
	c.outlasts(func(j *job) {
		pe := c.pe("host2", 1)
		c.stop(j, pe)
		time.Sleep(6 * time.Second)
		c.kill(syscall.SIGCONT, pe)
	}, shortTimeout).ends(0, "^$")
}

// The stand-in for ssh is not affected by a cut, so only the PEs can tell of it.
func TestHostsOutlastACutOfTheDataLink(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, 2)
	c.outlasts(func(j *job) {
		c.Cut("host2")
		j.awaitText(&j.stderr, "no answer")
		c.Mend("host2")
	}, "PGAS_STALL=3s").ends(0, `^(pgas: PE . on host. has had no answer from PE . on host. for 10s.*\n){1,2}$`)
}

func TestHostsAvoidABridgeThatAllHave(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	for _, host := range c.Names {
		c.AddBridge(host, "docker0", "172.17.0.1/16")
		c.AddBridge(host, "eth1", "10.1.0.1/24")
	}
	c.run(fabricSubject(t), "hello").prints("PE 1 of 2")
	c.run(shortTimeout, "FI_PROVIDER=tcp", "FI_TCP_IFACE=docker0", fabricSubject(t), "hello").ends(1, `cannot reach PE .* at \S*172\.17\.0\.1`)
}

func TestHostsBoundTheMemoryOfAFlood(t *testing.T) {
	t.Parallel()
	slow(t)
	j := newCluster(t, 4).run("-n", "8", fabricSubject(t), "signal-flood", "100000").ends(0)
	grown, limit := 0, 100
	if mem.RaceEnabled { // its shadow memory counts too
		limit = 300
	}
	if _, err := fmt.Sscanf(j.stdout.String(), "grew by %d MiB", &grown); err != nil || grown > limit {
		t.Errorf("the job %s", &j.stdout)
	}
}

func TestHostsNameALackOfDescriptors(t *testing.T) {
	t.Parallel()
	slow(t)
	c, subject := newCluster(t, 2), fabricSubject(t)
	for name, lacking := range map[string]string{"origin-without-descriptors": "PE 1", "target-without-descriptors": "PE 3"} {
		c.run(shortTimeout, "-n", "4", subject, name).ends(1, `^pgas: .*`+lacking+` has run out of file descriptors.*ulimit -n.*\n$`)
	}
	c.run("sh", "-c", `ulimit -n 10; exec "$0" hello`, subject).ends(1, `^pgas: .*run out of file descriptors.*ulimit -n.*\n$`)
}

func TestHostsRefuseAStaticProgram(t *testing.T) {
	t.Parallel()
	slow(t)
	c, program := newCluster(t, 2), t.TempDir()+"/static"
	fabricSubject(t) // or else the test is skipped
	build := exec.Command("go", "build", "-buildvcs=false", buildTags("libfabric"), "-ldflags=-linkmode=external -extldflags=-static", "-o", program, "../examples/ring")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	c.run(program).ends(1, `^pgas: .*linked statically.*without -static.*\n$`)
}

// The job without encryption shows that the capture would find the text.
func TestHostsShowNoDataOnTheLink(t *testing.T) {
	t.Parallel()
	slow(t)
	c, tcpdump := newCluster(t, 2), needs(t, "tcpdump")
	for setting, shows := range map[string]bool{"PGAS_ENCRYPT=": false, "PGAS_ENCRYPT=0": true} {
		capture := command(t, c.Command("host2", tcpdump, "-i", "eth0", "-n", "-B", "16384", "-U", "-w", "-").Args...).start()
		capture.awaitText(&capture.stderr, "listening on")
		for _, name := range []string{"long-put", "long-get"} {
			c.pgasrun(setting, fabricSubject(t), name, "1").start().finish().prints("arrived")
		}
		capture.eventually("both transfers are captured", func() bool { return len(capture.stdout.String()) > 2<<20 })
		testkit.Must(t, capture.Process.Signal(os.Interrupt))
		captured := []byte(capture.finish().stdout.String())
		testkit.Equal(t, "the text shows with "+setting, bytes.Contains(captured, []byte("eavesdrop")), shows)
	}
}
