package cluster

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
)

// A login is the process, ssh or srun, that runs one host's agent, and the stream to that agent.
type login struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
	stderr        tail
	exited        chan struct{}
	probe         string // a command by which the user can try the login
	admitted      func() // called once it is past authentication or has failed, and perhaps again

	timeout      time.Duration // for the greeting
	excusedUntil time.Time
	copying      bool
	uploaded     atomic.Bool // some of pgasrun has arrived, since the last heartbeat
	from         *bufio.Reader
	greeted      atomic.Bool
	otherVersion string         // if the greeting has named one
	mayWrite     sync.WaitGroup // until the greeting, or the end
}

// minLoginTimeout applies however short PGAS_HOST_TIMEOUT is: a healthy login can take seconds.
const minLoginTimeout = 10 * time.Second

// logoutGrace is for each step of ending a login: closing its input, and then SIGTERM.
const logoutGrace = time.Second

// startLogin runs a command, and sends it the agent's executable if there is one.
func startLogin(words []string, executable []byte, timeout time.Duration) (*login, error) {
	// The pipes of exec.Cmd would not do: its Wait closes them, with whatever is still unread.
	theirIn, stdin, errIn := os.Pipe()
	stdout, theirOut, errOut := os.Pipe()
	stderr, theirErr, errErr := os.Pipe()
	if err := cmp.Or(errIn, errOut, errErr); err != nil {
		return nil, err
	}
	l := &login{
		cmd: exec.Command(words[0], words[1:]...), stdin: stdin, stdout: stdout, exited: make(chan struct{}),
		copying: executable != nil, from: bufio.NewReader(&launch.PipeReader{File: stdout}),
		timeout: max(timeout, minLoginTimeout), excusedUntil: time.Now().Add(minLoginTimeout - timeout),
	}
	// In a session of its own, ssh is out of reach of Ctrl-C and Ctrl-Z, which the PEs are to get.
	l.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	launch.DieWithParent(l.cmd.SysProcAttr, syscall.SIGTERM)
	l.cmd.Stdin, l.cmd.Stdout, l.cmd.Stderr = theirIn, theirOut, theirErr
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for DieWithParent
		defer close(l.exited)
		started <- errors.Join(l.cmd.Start(), theirIn.Close(), theirOut.Close(), theirErr.Close())
		var following sync.WaitGroup
		following.Go(func() { l.stderr.follow(stderr) })
		_ = l.cmd.Wait() // explain looks at the status
		// A child of the login may hold the pipes.
		_ = stdout.SetReadDeadline(time.Now().Add(logoutGrace))
		_ = stderr.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		following.Wait()
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	l.mayWrite.Add(1)
	if l.copying {
		go func() { _, _ = stdin.Write(executable) }() // if that fails, so has the login, and it will say why
	}
	return l, nil
}

// Read skips what the user's shell may print first, and the greeting.
func (l *login) Read(p []byte) (int, error) {
	if !l.greeted.Load() {
		err := l.readGreeting()
		l.greeted.Store(err == nil)
		l.mayWrite.Done()
		return 0, err
	}
	return l.from.Read(p)
}

func (l *login) readGreeting() error {
	for {
		line, err := l.from.ReadSlice('\n')
		l.admitted()
		l.uploaded.Store(l.copying)
		_, version, found := strings.Cut(strings.TrimSpace(string(line)), greetingPrefix)
		switch {
		case found && version != control.Version:
			l.otherVersion = version
			return io.EOF
		case found:
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

func (l *login) Write(p []byte) (int, error) {
	l.mayWrite.Wait()
	return l.stdin.Write(p)
}

// Alive excuses the silence before an agent runs, during the upload and for a short time.
func (l *login) Alive() bool {
	return l.uploaded.Swap(false) || !l.greeted.Load() && time.Now().Before(l.excusedUntil)
}

// Close tells the agent to end.
func (l *login) Close() error { return l.stdin.Close() }

// logOut ends the process. If patient, it first gives the agent time to exit by itself.
func (l *login) logOut(patient bool) {
	_ = l.Close() // it may be closed already
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		var grace time.Duration
		if patient || sig == syscall.SIGKILL {
			grace = logoutGrace
		}
		select {
		case <-l.exited:
			return
		case <-time.After(grace):
			_ = syscall.Kill(-l.cmd.Process.Pid, sig) // it may have just exited
		}
	}
	<-l.exited
}

// explain ends a login whose connection was lost, and adds what it knows of the reason.
func (l *login) explain(lost failure.Failure) failure.Failure {
	l.logOut(lost.Kind != failure.Silent)
	said, exit := l.stderr.lastLine(), l.cmd.ProcessState.ExitCode()
	if said == "" || exit < 0 { // if it was killed, the line is about something else
		said = l.cmd.ProcessState.String()
	}
	explained := func(status int, format string, args ...any) failure.Failure {
		return *failure.New(status, format, append([]any{lost.Host}, args...)...)
	}
	switch {
	case lost.Kind == failure.Silent && l.greeted.Load():
		return lost
	case lost.Kind == failure.Silent:
		return explained(lost.Status, "cannot log in to %s, which has not answered in %s: check that `%s` works, or raise %s", l.timeout, l.probe, config.HostTimeoutVar)
	case l.otherVersion != "":
		return explained(lost.Status, "pgasrun on %s is of %s, and this one of %s: install the same version on all hosts, or use -copy", l.otherVersion, control.Version)
	case exit == statusNoInput && (l.greeted.Load() || l.copying):
		return explained(lost.Status, "the login to %s passes on no standard input, which pgasrun needs: take -n out of %s, and StdinNull out of ssh's configuration", config.SSHVar)
	case exit == statusGaveUp && l.greeted.Load():
		return explained(lost.Status, "lost %s (%s): pause a job with Ctrl-Z, or raise %s", said, config.HostTimeoutVar)
	case l.greeted.Load():
		lost.Detail = said
		return lost
	case l.copying && exit != sshFailed && exit > 0:
		return explained(launch.StatusCannot, "cannot run the copy of pgasrun on %s (%s): it needs this machine's system and processor, and a TMPDIR with room that allows programs", said)
	case exit == launch.StatusNotFound, exit == launch.StatusCannot:
		return explained(exit, "cannot run pgasrun on %s (%s): install it there under the same path, or use -copy", said)
	}
	return explained(lost.Status, "cannot log in to %s (%s): check the name, and that `%s` works without asking anything", said, l.probe)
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

// follow reads a pipe up to its end or its deadline, and closes it.
func (t *tail) follow(pipe *os.File) {
	_, _ = io.Copy(t, &launch.PipeReader{File: pipe})
	_ = pipe.Close() // nothing was written
}

// srunsSummary follows the reason for which a task has failed.
var srunsSummary = regexp.MustCompile(`(?m)^srun: error: \S+ task 0: Exited with exit code.*`)

func (t *tail) lastLine() string {
	text := strings.TrimSpace(srunsSummary.ReplaceAllString(string(t.text), ""))
	return strings.TrimSuffix(text[strings.LastIndexByte(text, '\n')+1:], ".")
}
