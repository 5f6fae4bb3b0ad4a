package cluster

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/launch"
)

// This file has the commands that start an agent.

// defaultSSH asks no questions: there may be many hosts, and standard input is PE 0's.
const defaultSSH = "ssh -T -o BatchMode=yes"

// loginCommand returns the words that run a shell script on a host.
func loginCommand(ssh string, host hostlist.Host, script string) []string {
	if own, _ := os.Hostname(); ssh == "" && host.Port == 0 && (strings.EqualFold(host.Name, own) || host.Name == "localhost") {
		return []string{"sh", "-c", withoutSSH + script}
	}
	words := strings.Fields(cmp.Or(ssh, defaultSSH))
	ownOptions := len(words)
	if path, _ := exec.LookPath("ssh"); words[0] == "ssh" || words[0] == path {
		// A login may use a master connection, but must not become one: others would end with this job.
		words = slices.Insert(words, 1, "-o", "ControlMaster=no")
		ownOptions = 1 // of two ports, ssh takes the first
	}
	if host.Port != 0 {
		words = slices.Insert(words, ownOptions, "-p", strconv.Itoa(host.Port))
	}
	// ssh hands the line to the user's shell, which need not be sh.
	return append(words, host.Name, "exec sh -c "+quote(script))
}

// withoutSSH keeps an agent from taking the address of the user's own login for its host's.
const withoutSSH = "unset SSH_CONNECTION; "

// srunCommand is loginCommand for a host of a Slurm job. The step has all the job's cores there, beside any other
// step. It overrides what the job's variables would set, and srun must pass on bytes as they come and unlabelled.
func srunCommand(host, script string) []string {
	return []string{
		"env", "-u", "SLURM_LABELIO", "srun", "--nodelist=" + host, "--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--distribution=block",
		"--whole", "--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--unbuffered", "--quiet", "--job-name=pgasrun",
		"/bin/sh", "-c", withoutSSH + script,
	}
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// runScript starts the pgasrun that lies at a path on the host.
func runScript(path string, timeout time.Duration) string {
	return fmt.Sprintf("exec %s %s %d", quote(path), AgentFlag, timeout)
}

// copyScript starts the pgasrun that comes first on its input. Nothing follows that until the
// greeting, so it does not matter if head(1) reads ahead. It prints a line for each piece that arrives:
// only this end can show that a slow link is alive, since ssh takes in megabytes at once.
//
// A shell and its subshell both remove the directory, since either may be killed. We choose
// its name, so that both traps are set before it exists. TMPDIR is made absolute, since pgasrun
// changes its working directory.
func copyScript(size int, timeout time.Duration) string {
	const absolute = `case ${TMPDIR:-/} in /*) ;; *) TMPDIR=$PWD/$TMPDIR;; esac`
	const traps = `trap 'rm -rf "$d"' EXIT; trap exit HUP INT PIPE TERM`
	const progress = `n=1; while [ $(dd bs=32k count=8 2>/dev/null | wc -c) -gt 0 ]; do n=0; echo; done; exit $n` // fails if nothing comes
	receive := fmt.Sprintf(`mkdir -m 700 "$d" && { head -c %d | tee "$p" | (%s) || exit %d; } && [ $(wc -c <"$p") -eq %[1]d ] && chmod 700 "$p"`, size, progress, statusNoInput)
	return fmt.Sprintf(`%s; d=${TMPDIR:-/tmp}/pgasrun.%s; p=$d/pgasrun; %s; (%[3]s; %s || exit %d; "$p" %s %d)`,
		absolute, rand.Text(), traps, receive, launch.StatusCannot, AgentFlag, timeout)
}
