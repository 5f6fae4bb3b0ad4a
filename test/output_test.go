package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

func TestLinesNeverMix(t *testing.T) {
	for _, script := range []string{`exec "$0" -n 4 long-lines`, `exec "$0" -n 4 long-lines 2>&1`} {
		j := run(t, "sh", "-c", script, subject).ends(0)
		lines := strings.Fields(j.stdout.String() + j.stderr.String())
		testkit.Equal(t, "lines", len(lines), 12)
		for _, line := range lines {
			testkit.Equal(t, "one PE's digits", [2]int{len(line), strings.Count(line, line[:1])}, [2]int{1 << 20, 1 << 20})
		}
	}
	run(t, pgasrun, "-n", "2", "printf", "open").prints("^open\nopen$")
}

func TestPromptShowsAndRankZeroReads(t *testing.T) {
	j := command(t, subject, "prompt")
	answer := j.input()
	j.start().awaitText(&j.stdout, "name? ")
	_, _ = fmt.Fprintln(answer, "pgas")
	j.finish().prints(`PE 0 read "pgas\\n"`, `PE 1 read ""`, `PE 2 read ""`)
}

func TestClosedOutputEndsTheJobQuietly(t *testing.T) {
	run(t, "sh", "-c", `"$0" endless | head -n 1`, subject).prints(`^PE \d\n$`).ends(0, "^$")
	if _, err := os.Stat("/dev/full"); err == nil {
		run(t, "sh", "-c", `"$0" hello >/dev/full`, subject).ends(1, "cannot write the job's output")
	}
}

func TestGrandchildDoesNotHoldUpTheEnd(t *testing.T) {
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	j := command(t, subject, "-n", "1", "grandchild")
	j.Stdin = r
	j.start().wait().prints("^started$")
	testkit.Must(t, w.Close())
}

func TestAPEsChildIsNoPE(t *testing.T) {
	needsProc(t)
	run(t, subject, "child").prints(`^(a job of 1\n){3}$`)
}
