package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/testkit"
)

// terminal puts the job in the foreground of a new terminal, and returns its keyboard.
func (j *job) terminal() *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		j.t.Skip("needs a pseudo-terminal: ", err)
	}
	testkit.Must(j.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	testkit.Must(j.t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	testkit.Must(j.t, err)
	j.t.Cleanup(func() { _, _ = tty.Close(), keyboard.Close() })
	j.Stdin, j.SysProcAttr.Setctty = tty, true
	return keyboard
}

func TestInterruptReachesEachPEOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		typed   bool
		wrapper string
	}{{true, "env"}, {false, "env"}, {true, "setsid"}} {
		j := command(t, pgasrun, "-n", "2", "-grace", "1h", needs(t, c.wrapper), subject, "listen")
		keyboard := j.terminal()
		listening(j)
		if c.typed {
			_, err := keyboard.WriteString("\x03")
			testkit.Must(t, err)
		} else {
			j.send(syscall.SIGINT)
		}
		j.bothGet(syscall.SIGINT).send(syscall.SIGUSR2).finish().ends(130)
		testkit.Equal(t, "interrupts", strings.Count(j.stdout.String(), "got 2\n"), 2)
	}
}
