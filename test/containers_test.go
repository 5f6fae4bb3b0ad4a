package test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

func TestContainerMismatchesAreReported(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]string{
		"array-lengths": {`PE 0 +dist.NewArray\[int\]\(length 9, block 5\)`, `PE 1 .*length 10`},
		"mailbox-types": {`PE 0 +dist.NewMailbox\(Mailbox\[\[\]uint8\]\)`, `PE 1 .*Mailbox\[string\]`},
		"value-types":   {`PE 0 +collective.BroadcastValue\(root 0, \[\]uint8\)`, `PE 1 .*string`},
		"lookup-maps":   {`PE 0 +dist.Lookup\(container 1\)`, `PE 1 +dist.Lookup\(container 2\)`},
		"drain-barrier": {`PE 0 +Barrier`, `PE 1 +dist.Drain.* containers\.go:\d+`},
	} {
		run(t, subject, "-n", "2", name).ends(1, "found mismatched collectives").ends(1, want...)
	}
}

func TestStallReportExplainsSend(t *testing.T) {
	t.Parallel()
	j := command(t, "PGAS_STALL=50ms", subject, "-n", "2", "send-to-barrier").start()
	j.awaitText(&j.stderr, "dist.Send")
	matches(t, j.stderr.String(), `PE 1 +dist.Send\(until PE 0 calls Send, Put or Drain\) +containers\.go:\d+`)
}

func TestSlowHandlerIsNoStall(t *testing.T) {
	t.Parallel()
	long(t)
	j := run(t, "PGAS_STALL=150ms", subject, "-n", "2", "slow-handler").ends(0)
	testkit.Equal(t, "the report", j.stderr.String(), "")
}

func TestUnhandledItemsFailTheJob(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"item-for-freed":             `PE 0 failed: 2 item\(s\) from PE 1 reached a mailbox or map that this PE had freed`,
		"items-at-end":               `PE 1 failed: at least 2 item\(s\) that PE 1 sent to a Mailbox\[string\] have not been handled`,
		"puts-in-freed-team":         `PE 1 failed: at least 1 item\(s\) that PE 1 sent to a Map\[string, int\]`,
		"items-at-deferred-finalize": `failed: at least 1 item`,
		"items-after-recover":        `failed: a handler's panic ended the last Drain`,
	} {
		run(t, subject, "-n", "2", name).ends(1, want, `call dist\.Drain before`)
	}
	run(t, subject, "-n", "2", "items-at-panic").ends(2, "panic: burst")
}

func TestHostsRunContainers(t *testing.T) {
	t.Parallel()
	newCluster(t, 2).run("-n", "4", fabricSubject(t), "containers").prints(`^(1000 4950700 2\n){4}$`)
}

func TestContainerBenchmarksRun(t *testing.T) {
	t.Parallel()
	long(t)
	run(t, builtBench(t), "-quick", "-sweep", "containers", "-n", "3").prints(`^(\S+ [\d.]+\n)+$`, "wordcount/map")
}

func TestContainersHotCallsAreInlined(t *testing.T) {
	t.Parallel()
	modeless(t)
	output, err := exec.Command("go", "build", "-tags=long", "-gcflags=-S", "-o", os.DevNull, "./hotdist").CombinedOutput()
	testkit.Must(t, err)
	for _, call := range callsIn(t, string(output), "main.hot") {
		if !coldCall.MatchString(call) && !strings.Contains(call, ".send(") {
			t.Errorf("a hot path calls %s", call)
		}
	}
}
