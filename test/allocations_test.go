package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// pretendSSH returns the setting of a PGAS_SSH that runs some shell code, and then the host's agent here, with HOST set.
func pretendSSH(t *testing.T, code string) string {
	return "PGAS_SSH=" + script(t, code+"\nHOST=$1 exec sh -c \"$2\"")
}

// places runs pgasrun, and returns the hosts of the PEs in the order of their ranks.
func places(t *testing.T, settings []string, options, stderr string) string {
	t.Helper()
	j := run(t, slices.Concat(settings, []string{pgasrun}, strings.Fields(options), []string{"sh", "-c", "echo $PGAS_RANK ${HOST-.}$MORE"})...).ends(0, stderr)
	var hosts strings.Builder
	for rank, line := range sortedLines(&j.stdout) {
		hosts.WriteString(strings.TrimPrefix(line, fmt.Sprint(rank, " ")))
	}
	return hosts.String()
}

func TestOptionsOfOtherLaunchers(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	ssh, file := []string{pretendSSH(t, "")}, t.TempDir()+"/hosts"
	testkit.Must(t, os.WriteFile(file, []byte("a:2 ifhn=x\nb:1 ifhn=y\n"), 0o666))
	for options, want := range map[string]string{
		"--allow-run-as-root -H a:2,b:1 --oversubscribe -np 5 --bind-to none": "aabaa",
		"-hosts a,b -ppn 2 -n 5":        "aabba",
		"--host n[1-2] -N 2":            "n1n1n2n2",
		"-H a,b --map-by ppr:2:node":    "aabb",
		"-H a:3,b:2 --map-by node":      "ababa",
		"-hosts a -genv MORE -1 -n 1":   "a-1",
		"-N 2":                          "..",
		"-n 2 --map-by core -ppn 1 -- ": "..",
	} {
		testkit.Equal(t, options, places(t, ssh, options, "^$"), want)
	}
	testkit.Equal(t, "-f", places(t, ssh, "--mca btl ^openib -f "+file+" -mca x -1 --map-by socket:PE=2",
		"^pgasrun: ignoring what has no effect here: --mca, ifhn=, --map-by socket, --map-by :pe=2\n$"), "aab")

	for options, want := range map[string]string{
		"-H a,b -N 2 -n 5 true":      "add up to 4, too few for 5",
		"-N 0 true":                  "cannot run 0 PEs",
		"--map-by ppr:1:socket true": "write slot, node or ppr:N:node",
		"--bind-to user:0,1 true":    "write none, or",
		"--mca btl":                  "needs a second argument",
		"-allocation true":           "finds no batch job",
		"-allocation -H a true":      "keep one",
		"-H a:0 true":                "count of 0",
		"-H n[1-99999] true":         "over 65536 hosts",
	} {
		run(t, slices.Concat(ssh, []string{pgasrun}, strings.Fields(options))...).ends(2, `^[^\n]*`+want+`[^\n]*\n$`)
	}
}

func TestAllocationIsUsedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	lsf := []string{pretendSSH(t, ""), "LSB_MCPU_HOSTS=a 2 b 3"}
	for options, want := range map[string]string{
		"-allocation": "aabbb", "-allocation -n 3": "aab", "-N 1": "ab", "-ppn 1 -n 3": "aba", "--map-by node": "ababb", "-H c,": "c", "-n 1": ".",
	} {
		testkit.Equal(t, options, places(t, lsf, options, "^$"), want)
	}
	testkit.Equal(t, "-n 3", places(t, lsf, "-n 3", "^pgasrun: all 3 PEs run on this host, although LSB_MCPU_HOSTS names 2: add -allocation.*\n$"), "...")
	testkit.Equal(t, "no count", places(t, lsf, "", "^pgasrun: one PE runs on this host, although .*\n$"), ".")
	run(t, append(lsf, pgasrun, "-allocation", "-n", "6", "true")...).ends(2, "the batch job has 5 slots, too few for 6 PEs")
	for _, variable := range []string{"LSB_MCPU_HOSTS=a 4", "PBS_NODEFILE=/absent"} {
		testkit.Equal(t, variable, places(t, []string{variable}, "-n 2", "^$"), "..")
	}
}

// Each login has a file until it passes a gate, which opens once eight have begun.
func TestEightLoginsAtATime(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	dir := t.TempDir()
	testkit.Must(t, syscall.Mkfifo(dir+"/gate", 0o600))
	gate, err := os.OpenFile(dir+"/gate", os.O_RDWR, 0)
	testkit.Must(t, err)
	defer func() { _ = gate.Close() }()
	ssh := pretendSSH(t, "cd "+dir+"; : >$1; read -r line <gate; echo n* >>seen; rm $1")
	j := command(t, ssh, pgasrun, "-host", "n[1-12]", "true").start()
	j.eventually("eight logins have begun", func() bool {
		files, _ := os.ReadDir(dir)
		return len(files) > 8
	})
	_, err = gate.WriteString(strings.Repeat("\n", 12))
	testkit.Must(t, err)
	j.finish().ends(0, "^$")

	seen, err := os.ReadFile(dir + "/seen")
	testkit.Must(t, err)
	most := 0
	for line := range strings.Lines(string(seen)) {
		most = max(most, len(strings.Fields(line)))
	}
	testkit.Equal(t, "the most logins at once", most, 8)
}

func TestHostsTakeTurns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	binding := map[bool]string{true: "core", false: "none"}[testkit.Tuned]
	c.run("--map-by", "node", "--bind-to", binding, "-n", "5", fabricSubject(t), "rounds").prints(`^(all rounds verified\n){5}$`)
	c.run("--map-by", "node", "-n", "4", fabricSubject(t), "kill").ends(137, `PE 1 was killed by SIGKILL \(on host2\)`)
}

func TestHostsOfASlurmJobAreReachedBySrun(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newSlurm(t, "none")
	c.launcher = []string{c.launcher[1], "SLURM_LABELIO=1", "PGAS_SSH=", "SHELL=/bin/sh", "salloc", "--quiet", "-N2", "--ntasks-per-node=2"}
	inJob := func(words ...string) *job {
		t.Helper()
		return c.launch(append([]string{pgasrun}, words...)...)
	}
	j := inJob("-allocation", "sh", "-c", "echo $PGAS_RANK $(hostname)").start().waitForAll().saysNothing()
	testkit.Equal(t, "places", sortedLines(&j.stdout), []string{"0 host1", "1 host1", "2 host2", "3 host2"})
	inJob("-N", "1", "-copy", c.subject, "hello").start().waitForAll().prints("PE 1 of 2: sum 1")
	inJob("--map-by", "node", c.subject, "kill").start().waitForAll().ends(137, `PE 1 was killed by SIGKILL \(on host2\)`)

	var everyByte []byte
	for i := range 1 << 18 {
		everyByte = append(everyByte, byte(i))
	}
	j = inJob("-allocation", "-n", "1", "cat")
	j.Stdin = strings.NewReader(string(everyByte))
	testkit.Equal(t, "the output is the input", j.start().waitForAll().ends(0).stdout.String() == string(everyByte), true)

	shell := c.launch("--time", "1")
	shell.Stdin = strings.NewReader(fmt.Sprintf("%s -n 3 true 2>&1; %[1]s -allocation %s hello; exit\n", pgasrun, c.subject))
	shell.start().waitForAll().prints("SLURM_JOB_NODELIST names 2", "PE 3 of 4: sum 6")
}

func TestOptionsOfOtherLaunchersLoseNoWord(t *testing.T) {
	t.Parallel()
	run(t, pgasrun, "-genv", "A=1", "-env", "B", "2=3", "--tag-output", "printenv", "A", "B").prints(`^\[0\] 1\n\[0\] 2=3\n$`)
	run(t, pgasrun, "-n", "1", "echo", ":", "-n", "2", "echo").ends(2, "one program.*put -- before")
	run(t, pgasrun, "-n", "1", "--", "echo", ":", "-n", "2").prints("^: -n 2\n$")
	run(t, pgasrun, "echo", ":", "n", ":").prints("^: n :\n$")
}
