package test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// These tests need hosts with RDMA cards. scripts/test-verbs runs them in an emulated machine,
// one at a time, since they count what all cards hold.

const (
	plain    = "PGAS_ENCRYPT=0"
	informed = "SHMEM_INFO=1"
	usesCard = ` uses verbs;ofi_rxm on c\d+h`
)

func newCardCluster(t *testing.T) *cluster {
	if !testkit.InGuest() {
		t.Skip("needs RDMA cards: run scripts/test-verbs")
	}
	return newCluster(t, 2)
}

// around returns the setting of a PGAS_SSH that runs some shell code in place of the login's, which is in LOGIN.
func (c *cluster) around(code string) string {
	return "PGAS_SSH=" + script(c.t, fmt.Sprintf(`LOGIN=$2 exec %s "$1" '%s'`, c.SSH, code))
}

// asUser returns the setting that runs each host's PEs without root's rights, and with limits on locked memory in KiB.
func (c *cluster) asUser(soft, hard int) string {
	c.t.Chdir("/")
	return c.around(userLogin(soft, hard))
}

func userLogin(soft, hard int) string {
	return fmt.Sprintf(`TMPDIR=/tmp exec prlimit --memlock=%d:%d setpriv --reuid 65534 --regid 65534 --clear-groups sh -c "$LOGIN"`, soft<<10, hard<<10)
}

func TestVerbsIsTheDefault(t *testing.T) {
	c := newCardCluster(t)
	j := c.run(informed, fabricSubject(t), "rdma-reuse").prints("^(unpinned 0 MiB, released 2 MiB\n){6}$")
	j.ends(0, `PE 0 on host1`+usesCard+`1a \(10\.97\.\d+\.10\), encrypted\n`, `PE 1 on host2`+usesCard+`2a .*, encrypted\n`)
}

func TestVerbsGivesWayToTCP(t *testing.T) {
	c, program := newCardCluster(t), withFabric(t, "examples/ring")
	onHost2 := func(code string) string {
		return c.around(`if [ $(hostname) = host2 ]; then ` + code + `; fi; eval "$LOGIN"`)
	}
	for _, each := range []struct{ name, setting, why string }{
		{"limit", c.asUser(8192, 8192), "PE 0 on host1 may lock only 8192 KiB.*ulimit -l"},
		{"no card", onHost2(`exec unshare --mount sh -c "mount -t tmpfs none /dev/infiniband; $LOGIN"`), "libfabric finds no such card for PE 1 on host2"},
		{"no address", onHost2("export FI_VERBS_IFACE=none"), "the card of PE 1 on host2 has no IP address"},
		{"large buffers", c.around(`FI_OFI_RXM_BUFFER_SIZE=131072 ` + userLogin(72<<10, 72<<10)), "PE 0 on host1 may lock only 73728 KiB"},
		{"no start", onHost2("export FI_UNIVERSE_SIZE=4096"), "PE 1 on host2 could not open its card"},
	} {
		t.Run(each.name, func(t *testing.T) {
			c := &cluster{c.Hosts, t}
			c.run(each.setting, program).prints("PE 1 done").ends(0, "^pgas: using TCP and not verbs, since "+each.why+".*\n$")
		})
	}
	t.Run("unless it is named", func(t *testing.T) {
		c := &cluster{c.Hosts, t}
		c.run(c.asUser(8192, 8192), "FI_PROVIDER=verbs", program).ends(1, "cannot use verbs, and FI_PROVIDER allows no TCP: .*ulimit -l")
	})
}

func TestVerbsMovesLongTransfersByRDMA(t *testing.T) {
	j := newCardCluster(t).run(plain, fabricSubject(t), "rdma-counts").ends(0, "^$")
	t.Log(&j.stdout)
	j.prints(`^([a-z ]+: 4096 KiB by RDMA, \d\d? KiB in packets\n){10}$`)
}

// The setting would turn on the cache of registrations, which keeps freed pages.
func TestVerbsGivesFreedMemoryBack(t *testing.T) {
	newCardCluster(t).run(plain, "FI_MR_CACHE_MAX_COUNT=1000", fabricSubject(t), "rdma-reuse").
		prints("^(unpinned 2 MiB, released 2 MiB\n){6}$").ends(0, "^$")
}

func TestVerbsFreesATeamWithoutBlocking(t *testing.T) {
	newCardCluster(t).run(plain, fabricSubject(t), "rdma-free-team").prints("PE 1 sent 512 KiB by RDMA").ends(0, "")
}

func TestVerbsOutlastsTheCollector(t *testing.T) {
	newCardCluster(t).run(plain, "-n", "3", fabricSubject(t), "rdma-churn").
		prints(`PE 1 verified, with [1-9]\d* MiB`, `PE 2 verified, with [1-9]\d* MiB`).ends(0, "^$")
}

// The soft limit is the usual one. The hard one leaves 5 MiB beyond what frames may need.
func TestVerbsKeepsToItsBudget(t *testing.T) {
	c := newCardCluster(t)
	c.run(plain, c.asUser(8<<10, 72<<10), fabricSubject(t), "rdma-budget").prints("^5 puts by RDMA\n$").ends(0, "^$")
}

func TestVerbsSpreadsPEsOverCards(t *testing.T) {
	c := newCardCluster(t)
	c.AddCard("host1", 1) // which reaches nobody
	c.AddCard("host1", 0)
	j := c.run(plain, informed, "-n", "4", fabricSubject(t), "rdma-reuse").prints("(?s)(unpinned 2 MiB.*){6}") // half of the puts leave their host
	j.ends(0, "PE 0 on host1"+usesCard+"1[ac] ", "PE 1 on host1"+usesCard+"1[ac] ", usesCard+"1a ", usesCard+"1c ", "PE 2 on host2"+usesCard+"2a .*not encrypted, with RDMA")
	testkit.Equal(t, "lines about cards", strings.Count(j.stderr.String(), " uses verbs"), 3)
}

// registered returns how many memory regions all cards have, by the kernel's count.
func registered(t *testing.T) (regions int) {
	for _, match := range regexp.MustCompile(` mr (\d+)`).FindAllStringSubmatch(run(t, "rdma", "resource").prints(" mr ").stdout.String(), -1) {
		count, _ := strconv.Atoi(match[1])
		regions += count
	}
	return regions
}

func TestVerbsNamesWhatFailed(t *testing.T) {
	for name, want := range map[string]string{"killed": `PE 1 was killed by SIGKILL \(on host2\)`, "cut": `PE [01] lost its connection to PE [01] on host[12]`} {
		t.Run(name, func(t *testing.T) {
			c := newCardCluster(t)
			before := registered(t)
			j := c.pgasrun(plain, "PGAS_HOST_TIMEOUT=8s", fabricSubject(t), "rdma-forever").start()
			j.awaitText(&j.stdout, "ready 0")
			j.awaitText(&j.stdout, "ready 1")
			testkit.Equal(t, "the job has registered memory", registered(t) > before, true)
			if name == "cut" {
				c.Cut("host2")
			} else {
				c.kill(syscall.SIGKILL, c.pe("host2", 1))
			}
			c.finish(j).ends(map[string]int{"killed": 137, "cut": 1}[name], want)
			j.eventually("nothing is registered", func() bool { return registered(t) == before })
		})
	}
}

func TestVerbsRunsEveryExample(t *testing.T) {
	t.Setenv("PGAS_ENCRYPT", "0")
	runEveryExample(t, newCardCluster(t).Hosts)
}

func TestVerbsOutlastsFork(t *testing.T) {
	c, program := newCardCluster(t), bin+"/rdma-c"
	_, err := os.Stat(program)
	testkit.Must(t, err)
	c.run(plain, informed, program).prints("^ok\n$").ends(0, "with RDMA")
}
