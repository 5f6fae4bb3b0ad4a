package test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// These logins stay on this machine.
func TestHostsBlameTheLoginRightly(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	noInput := "PGAS_SSH=" + script(t, `exec sh -c "$2" </dev/null`)
	run(t, noInput, pgasrun, "-host", "a", "true").ends(1, `^pgas: the login to a passes on no standard input.*\n$`)
	run(t, noInput, pgasrun, "-host", "a", "-copy", "true").ends(1, `^pgas: the login to a passes on no standard input.*\n$`)

	// Its last words must not be lost to its exit.
	hasty := "PGAS_SSH=" + script(t, `yes | head -c 60000; echo pgasrun supervises this host: goshmem 9`)
	run(t, hasty, pgasrun, "-host", "a", "true").ends(1, `^pgas: pgasrun on a is of goshmem 9, .*\n$`)

	for limit := 20; limit < 26; limit++ { // so that each call of a login is the one to fail
		run(t, "PGAS_SSH="+script(t, "read -r nothing"), "sh", "-c", fmt.Sprint("ulimit -n ", limit, `; exec "$@"`), "sh", pgasrun, "-host", "a,b,c,d,e,f,g,h", "true").
			ends(1, "^pgas: cannot log in to . .*too many open files.*raise `ulimit -n`\n$")
	}
}

func TestCauseFollowsTheProfile(t *testing.T) {
	t.Parallel()
	const want = `(?s)^pgas: profile.*\npgas: PE 1 failed: out of luck[^\n]*\n$`
	run(t, pgasrun, "-n", "2", "-profile", subject, "error").ends(1, want)
	run(t, "PGAS_SSH=", pgasrun, "-host", "localhost:2", "-profile", subject, "error").ends(1, want)
}

func TestPMIHostsNameALackOfDescriptors(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 2)
	for rank := range 2 {
		for spare := range 4 {
			j := c.launch(shortTimeout, "-n", "2", c.subject, "-spare-descriptors", fmt.Sprint(rank, ":", spare), "hello").start().waitForAll()
			if said := j.stderr.String(); j.status == 0 || !strings.Contains(said, "ulimit -n") {
				t.Errorf("with %d descriptors for PE %d, the status is %d, and it said:\n%s", spare, rank, j.status, said)
			}
		}
	}
}

// PE 1 has connected, and hears nothing while PE 0 waits for PE 2.
func TestPMIHostsNameOnlyTheOneThatCannotConnect(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 3)
	c.launcher[len(c.launcher)-1] = "host2,host1,host3"
	testkit.Must(t, c.Command("host3", "ip", "neighbour", "replace", "10.99.0.2", "lladdr", "02:00:00:00:00:01", "dev", "eth0").Run())
	c.launch(shortTimeout, "-n", "3", c.subject, "hello").start().waitForAll().failsOnce("PE 2 on host3 cannot reach PE 0 on host2")
}

func TestMPICHLeavesTimeToNameAKilledPE(t *testing.T) {
	t.Parallel()
	long(t)
	unsimulated(t)
	words := slices.Concat(loopbackOnly(t), mpi(t, "mpiexec.hydra"), []string{"-n", "3", subject, "listen"})
	for rank := range 2 {
		j := command(t, words...).start()
		j.awaitText(&j.stdout, "ready")
		for _, pid := range j.processes() {
			env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			if bytes.Contains(env, fmt.Appendf(nil, "PMI_RANK=%d\x00", rank)) {
				testkit.Must(t, syscall.Kill(pid, syscall.SIGKILL))
			}
		}
		j.waitForAll().failsOnce(fmt.Sprintf("PE %d died or exited", rank))
	}
}

func TestPMIHostsMustAgreeOnEncryption(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 2)
	c.launch("-n", "2", "sh", "-c", `PGAS_ENCRYPT=$PMI_RANK exec "$0" hello`, c.subject).start().waitForAll().failsOnce(".*disagree on whether to encrypt")
}

// The plan has the secret. Without TLS, its field's name would be on the link with it.
// The test's own name is there in any case, as part of TMPDIR.
func TestPMIHostsSendThePlanInsideTLS(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 2)
	capture := command(t, c.Command("host2", needs(t, "tcpdump"), "-i", "eth0", "-n", "-B", "16384", "-U", "-w", "-").Args...).start()
	capture.awaitText(&capture.stderr, "listening on")
	c.subjects(2, "hello").prints("PE 1 of 2")
	capture.awaitText(&capture.stdout, "PE 1 of 2") // the launcher's own connection is plain
	testkit.Must(t, capture.Process.Signal(os.Interrupt))
	captured := capture.finish().stdout.String()
	testkit.Contains(t, captured, "goshmem-key-1", "\x16\x03\x01") // a public key, and the start of a handshake
	testkit.Equal(t, "the plan shows", strings.Contains(captured, "Secret"), false)
}
