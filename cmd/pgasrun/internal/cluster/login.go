package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/launch"
)

// A login is the ssh process that runs one host's supervisor.
type login struct {
	*conn
	host    string
	timeout time.Duration

	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stderr  tail
	exited  chan struct{}
	greeted bool
}

// defaultSSH asks no questions: there may be many hosts, and standard input is PE 0's.
const defaultSSH = "ssh -T -o BatchMode=yes"

// loginCommand returns the words that run a shell script on a host.
func loginCommand(ssh, host, script string) []string {
	if own, _ := os.Hostname(); ssh == "" && (strings.EqualFold(host, own) || host == "localhost") {
		return []string{"sh", "-c", script}
	}
	// ssh hands the line to the user's shell, which need not be sh.
	return append(strings.Fields(cmp.Or(ssh, defaultSSH)), host, "exec sh -c "+quote(script))
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// runScript starts the pgasrun that lies at a path on the host.
func runScript(path string, timeout time.Duration) string {
	return fmt.Sprintf("exec %s %s %d", quote(path), SuperviseFlag, timeout)
}

// copyScript starts the pgasrun that comes first on its input. Nothing follows that until the
// greeting, so it does not matter if head(1) reads ahead.
//
// A shell and its subshell both remove the directory, since either may be killed. We choose
// its name, so that both traps are set before it exists. TMPDIR is made absolute, since pgasrun
// changes its working directory.
func copyScript(size int, timeout time.Duration) string {
	const absolute = `case ${TMPDIR:-/} in /*) ;; *) TMPDIR=$PWD/$TMPDIR;; esac`
	const traps = `trap 'rm -rf "$d"' EXIT; trap exit HUP INT PIPE TERM`
	receive := fmt.Sprintf(`mkdir -m 700 "$d" && head -c %d >"$p" && [ $(wc -c <"$p") -eq %[1]d ] && chmod 700 "$p"`, size)
	return fmt.Sprintf(`%s; d=${TMPDIR:-/tmp}/pgasrun.%s; p=$d/pgasrun; %s; (%[3]s; %s || exit %d; "$p" %s %d)`,
		absolute, rand.Text(), traps, receive, launch.StatusCannot, SuperviseFlag, timeout)
}

func startLogin(host string, words []string, timeout time.Duration) (*login, error) {
	l := &login{host: host, timeout: timeout, cmd: exec.Command(words[0], words[1:]...), exited: make(chan struct{})}
	// In a session of its own, ssh is out of reach of Ctrl-C, which the PEs are to get.
	l.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	launch.DieWithParent(l.cmd.SysProcAttr, syscall.SIGTERM)
	l.cmd.Stderr, l.cmd.WaitDelay = &l.stderr, 100*time.Millisecond
	stdin, errIn := l.cmd.StdinPipe()
	stdout, errOut := l.cmd.StdoutPipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return nil, fmt.Errorf("cannot log in to %s (%w): raise `ulimit -n`", host, err)
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for DieWithParent
		defer close(l.exited)
		err := l.cmd.Start()
		started <- err
		if err == nil {
			_ = l.cmd.Wait() // it closes the pipes, which ends the connection
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot log in to %s (%w): install ssh, or set %s to a command that takes its place", host, err, config.SSHVar)
	}
	l.stdin, l.conn = stdin, newConn(stdout, stdin, timeout)
	return l, nil
}

// greet sends the supervisor's executable, if there is one, and opens the connection once the
// supervisor has spoken.
func (l *login) greet(executable []byte) {
	go l.upload(executable)
	from, greeting := bufio.NewReader(l.conn), make(chan string, 1)
	go func() {
		for {
			line, err := from.ReadSlice('\n') // the user's shell may print something first
			if _, theirs, ok := bytes.Cut(line, []byte(greetingPrefix)); ok {
				greeting <- string(bytes.TrimSpace(theirs))
				return
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				l.end(err)
				return
			}
		}
	}()
	theirs, ok := await(l.conn, greeting)
	if ok && theirs != version {
		l.end(versionError(theirs))
	}
	l.greeted = theirs == version
	if l.greeted {
		l.open(from)
	}
}

func (l *login) upload(executable []byte) {
	for piece := range slices.Chunk(executable, pieceSize) {
		if _, err := l.stdin.Write(piece); err != nil {
			return // the login has failed, and will say why
		}
		l.heard.Store(true)
	}
}

type versionError string

func (v versionError) Error() string { return string(v) }

// logoutGrace is for each step of ending a login: closing its input, and then SIGTERM.
const logoutGrace = time.Second

// logOut closes a login at the end of the job.
func (l *login) logOut() {
	if l.greeted {
		l.close(logoutGrace)
	} else {
		l.close(0)
	}
}

// close ends the connection and the process. With patience, the supervisor gets time to exit by itself.
func (l *login) close(patience time.Duration) {
	l.end(io.EOF)
	_ = l.stdin.Close() // it may be closed already
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-l.exited:
			return
		case <-time.After(patience):
			_ = syscall.Kill(-l.cmd.Process.Pid, sig) // it may have just exited
		}
		patience = logoutGrace
	}
	<-l.exited
}

// explain closes a login whose connection has ended too soon, and says why it did.
func (l *login) explain(copying bool) launch.Result {
	var report string
	status := launch.StatusFailed
	if errors.Is(l.err, errSilent) {
		l.close(0)
		report = fmt.Sprintf("lost %s, which has been silent for %v: check that host and the network to it, or raise %s", l.host, l.timeout, config.HostTimeoutVar)
		if !l.greeted {
			report = fmt.Sprintf("cannot log in to %s, which has not answered in %v: check that `ssh %[1]s true` works, or raise %[3]s", l.host, l.timeout, config.HostTimeoutVar)
		}
		return launch.Result{Status: status, Report: report}
	}

	l.close(logoutGrace)
	said := l.stderr.lastLine()
	if said == "" || !l.cmd.ProcessState.Exited() { // if it was killed, the line is about something else
		said = l.cmd.ProcessState.String()
	}
	theirs, otherVersion := errors.AsType[versionError](l.err)
	if bytes.Contains(l.stderr.text, []byte("not defined: "+SuperviseFlag)) {
		theirs, otherVersion = "a version that runs on one machine only", true
	}
	switch exit := l.cmd.ProcessState.ExitCode(); {
	case otherVersion:
		report = fmt.Sprintf("pgasrun on %s is of %s, and this one of %s: install the same version on all hosts, or use -copy", l.host, theirs, version)
	case l.greeted:
		report = fmt.Sprintf("lost the connection to %s (%s): check that host, and what ended ssh or pgasrun there", l.host, said)
	case copying && exit != sshFailed && exit > 0:
		status = launch.StatusCannot
		report = fmt.Sprintf("cannot run the copy of pgasrun on %s (%s): it needs this machine's system and processor, and a TMPDIR with room that allows programs", l.host, said)
	case exit == launch.StatusNotFound, exit == launch.StatusCannot:
		status = exit
		report = fmt.Sprintf("cannot run pgasrun on %s (%s): install it there under the same path, or use -copy", l.host, said)
	default:
		report = fmt.Sprintf("cannot log in to %s (%s): check the name, and that `ssh %[1]s true` works without asking anything", l.host, said)
	}
	return launch.Result{Status: status, Report: report}
}

// sshFailed is ssh's exit status for a failure of its own.
const sshFailed = 255

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-keep, 0):]
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := strings.TrimSpace(string(t.text))
	return strings.TrimSuffix(text[strings.LastIndexByte(text, '\n')+1:], ".")
}
