package test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/testkit"
)

func TestRing(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 2, 4, 64} {
		want := []string{fmt.Sprintf("PE 0 sends 10 to PE %d (ring of %d)", 1%n, n)}
		for count := 9; count >= 0; count-- {
			want = append(want, fmt.Sprint("PE 0 counts down to ", count))
		}
		lines := strings.Split(strings.TrimSpace(run(t, ring, "-n", fmt.Sprint(n)).ends(0, `^$`).stdout.String()), "\n")
		for pe := range n {
			i := slices.Index(lines, fmt.Sprintf("PE %d done", pe))
			testkit.Equal(t, "is done", i >= 0, true)
			lines = slices.Delete(lines, i, i+1)
		}
		testkit.Equal(t, "PE 0's lines", lines, want)
	}
	run(t, ring, "-laps", "0").prints("PE 3 done")
}

func TestRefusalsAreOneLine(t *testing.T) {
	t.Parallel()
	script := t.TempDir() + "/script"
	writeProgram(t, script, []byte("#!/no/such/shell\n"))
	for _, c := range []struct {
		status  int
		want    string
		command []string
	}{
		{2, "0 PEs.*1 to 4096", []string{ring, "-n", "0"}},
		{2, "4097 PEs", []string{ring, "-n", "4097"}},
		{2, "-1 PEs", []string{pgasrun, "-n", "-1", ring}},
		{2, "name a program", []string{pgasrun, "-n", "2"}},
		{2, "not a size", []string{pgasrun, "-heap", "20x", ring}},
		{2, "-grace.*not a duration", []string{pgasrun, "-grace", "-1s", ring}},
		{1, `PGAS_GRACE="30"`, []string{"PGAS_GRACE=30", ring}},
		{2, "-debug-pe 2", []string{pgasrun, "-n", "2", "-debug-pe", "2", ring}},
		{127, "not found", []string{pgasrun, "./absent"}},
		{127, `\./absent`, []string{pgasrun, "absent"}},
		{127, "interpreter", []string{pgasrun, "-n", "2", script}},
		{126, "not executable", []string{pgasrun, "./run_test.go"}},
		{1, `SHMEM_SYMMETRIC_SIZE="1,5G"`, []string{"SHMEM_SYMMETRIC_SIZE=1,5G", ring}},
		{1, `PGAS_TRACE_MIN="5" is not a duration.*50us`, []string{"PGAS_TRACE_MIN=5", ring}},
		{1, "PGAS_TRACE", []string{"PGAS_TRACE=/no/such/trace", ring}},
		{1, "ulimit -n", []string{"sh", "-c", `ulimit -n 64; exec "$0" -n 100`, ring}},
	} {
		run(t, c.command...).ends(c.status, `^[^\n]*`+c.want+`[^\n]*\n$`)
	}
}

func TestPEsGetArgumentsDirectoryAndCores(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	dir, _ := os.Getwd()
	run(t, subject, "-n", "2", "hello", "a b", "$x").prints(fmt.Sprintf(`PE 1 of 2: sum 1, procs %d, .*args \["a b" "\$x"\], in %s\n`,
		max(runtime.GOMAXPROCS(0)/2, 1), regexp.QuoteMeta(dir)))
	run(t, "GOMAXPROCS=5", subject, "hello").prints("procs 5")
	run(t, pgasrun, "-np", "5", "-tag", subject, "hello").prints(`(?m)^\[4\] PE 4 of 5: sum 10`)
	run(t, subject, "size").prints("^a job of 1\n$")
	run(t, "sh", "-c", `echo kept | "$0" -n 1 inherited 3<&0 </dev/null`, subject).prints("^kept\n$")
}

func TestPgasrunOptions(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	run(t, pgasrun, "-version").prints(`goshmem \d+\.\d+\.\d+`)
	run(t, pgasrun, "-help").prints("-timeout", "SHMEM_SYMMETRIC_SIZE", "PGAS_STALL")
	run(t, pgasrun, "-n", "2", "-heap", "2m", subject, "fill").prints("2097152 bytes .* free under the heap's cap")
	run(t, pgasrun, "-n", "2", "sh", "-c", "echo rank $PGAS_RANK").prints("rank 0", "rank 1")
	run(t, pgasrun, "-n", "2", "-tag", "-debug", "env GOMAXPROCS=9", "-debug-pe", "1", subject, "hello").prints(`(?m)^PE 1 .* procs 9`, `(?m)^\[0\] PE 0`)
	run(t, "SHMEM_INFO=0", "SMA_DEBUG=1", ring).ends(0, `OpenSHMEM 1\.6`, "PGAS_STALL", `PE 3: object 1 is the Var\[int\]`)
	if testkit.Tuned {
		run(t, pgasrun, "-n", fmt.Sprint(runtime.NumCPU()+1), "-bind", subject, "hello").prints(`PE 0 .*cores 1,`, `PE 1 .*cores 1,`)
		run(t, needs(t, "taskset"), "-c", fmt.Sprint(host.Cores()[runtime.NumCPU()-1]), pgasrun, "-bind", "grep", "Cpus_allowed_list", "/proc/self/status").
			prints(fmt.Sprintf(`\s%d\n`, host.Cores()[runtime.NumCPU()-1]))
	}
}

func TestWrappers(t *testing.T) {
	t.Parallel()
	long(t)
	run(t, pgasrun, "-n", "2", "sh", "-c", `"$0" hello; echo after`, subject).prints("PE 1 of 2: sum 1", "after")
	run(t, pgasrun, "-n", "2", "sh", "-c", `"$0" hello && "$0" hello`, subject).ends(1, "is taken")
}

func TestGoRunAsAWrapper(t *testing.T) {
	t.Parallel()
	unraced(t)
	run(t, pgasrun, "-n", "2", "go", "run", buildTags(""), "../examples/ring").prints("ring of 2", "PE 1 done")
}

func TestWrappersMayUseLowDescriptors(t *testing.T) {
	t.Parallel()
	const takeAll = `exec 3>&1 4>&1 5>&1 6<&0 7>&- 8>&- 9>&1; "$0" hello`
	run(t, pgasrun, "-n", "2", "sh", "-c", takeAll, subject).prints("PE 1 of 2: sum 1")
	run(t, "sh", "-c", `ulimit -n 48; exec "$@"`, "sh", pgasrun, "-n", "2", "sh", "-c", takeAll, subject).prints("PE 1 of 2: sum 1")

	bash := needs(t, "bash")
	run(t, bash, "-c", `echo kept | "$0" "$1" -c 'exec 3<&113; "$0" inherited' "$2" 113<&0 </dev/null`, pgasrun, bash, subject).prints("^kept\n$")
	for redirection, fd := range map[string]string{"113>&-": "113", "114>&-": "114", "113</dev/null": "113", "114>&1": "114"} {
		run(t, pgasrun, bash, "-c", `"$0" hello `+redirection, subject).ends(1, "must leave them open.*descriptor "+fd+" was closed or reused")
	}
}

func TestPEsRunTheImageThatIsRunning(t *testing.T) {
	t.Parallel()
	testkit.Must(t, build())
	image, err := os.ReadFile(subject)
	testkit.Must(t, err)
	path := t.TempDir() + "/prog"
	writeProgram(t, path, image)
	writeProgram(t, path+".new", []byte("#!/bin/sh\necho rebuilt\n"))

	j := command(t, path, "-pause", "-n", "2", "name")
	resume := j.input()
	j.start().awaitText(&j.stdout, "paused")
	testkit.Must(t, os.Rename(path+".new", path))
	testkit.Must(t, resume.Close())
	j.finish()
	if testkit.Tuned {
		j.prints(`(?s)named prog\n.*named prog\n`)
	} else {
		j.ends(1, "prog was replaced")
	}
}

func TestInitAfterFinalize(t *testing.T) {
	t.Parallel()
	run(t, pgasrun, "-n", "3", subject, "again").prints(`^(fresh 0 sum 3 .*more often than Init .*freed.*\n){3}$`)
	run(t, subject, "again").prints("fresh 0 sum 1")
}

func TestConcurrentJobsAreIsolated(t *testing.T) {
	t.Parallel()
	long(t)
	var jobs []*job
	for n := range 6 {
		jobs = append(jobs, command(t, subject, "-n", fmt.Sprint(n+1), "hello").start())
	}
	for n, j := range jobs {
		j.finish().prints(fmt.Sprintf(`^(PE \d of %d: sum %d,.*\n){%[1]d}$`, n+1, n*(n+1)/2))
	}
}

func TestBench(t *testing.T) {
	t.Parallel()
	long(t)
	unsimulated(t)
	bench := builtBench(t)
	for _, n := range []string{"1", "3"} {
		run(t, bench, "-quick", "-n", n).prints(`^ring_hop [\d.]+\n(\S+ [\d.]+\n)+$`, "start_to_exit")
	}
	run(t, bench, "-quick", "-sweep", "size", "-format", "benchstat").prints(`(?m)^BenchmarkPut_latency/bytes=8-2\t\d+\t[\d.]+ ns/op`)
	run(t, bench, "-quick", "-sweep", "pes", "-n", "3", "-format", "json").prints(`"name": "lock",\s+"sweep": "pes",\s+"pes": 3`)
	run(t, bench, "-quick", "-sweep", "large").prints(`^large_update [\d.]+\nlarge_whole_run [\d.]+\n$`)
	run(t, bench, "-quick", "-only", "barrier,get_8B", "-format", "table").prints(`^.*median.*\n.*barrier.*\n.*get_8B.*\n$`)
	run(t, bench, "-only", "barier").ends(1, "choose from.*barrier")
}
