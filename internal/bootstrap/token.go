package bootstrap

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// TokenVar is the variable in which our own supervisor hands a PE its Token.
const TokenVar = "PGAS_TICKET"

// RankVar tells a wrapper script which PE it is starting.
const RankVar = "PGAS_RANK"

// Token is the launch token: all that a process needs to join a supervised job.
type Token struct {
	Rank            int
	Memory          Descriptor // the shared file
	ParentDeathPipe Descriptor // a pipe that closes when the job is over
	Supervisor      int        // process ID
	SetProcs        bool       // GOMAXPROCS is the supervisor's choice and not the user's
	Name            string     // the name for the process to take, if any
}

// A Descriptor is a file that a PE inherits. The inode shows whether a wrapper has
// put another in its place.
type Descriptor struct {
	fd    int
	inode uint64
}

// Describe returns the Descriptor of a file that is passed as fd.
func Describe(file *os.File, fd int) Descriptor {
	d := Descriptor{fd: fd}
	if info, err := file.Stat(); err == nil { // or else the PE reports it
		d.inode = info.Sys().(*syscall.Stat_t).Ino
	}
	return d
}

func (d Descriptor) check() error {
	var stat unix.Stat_t
	if unix.Fstat(d.fd, &stat) != nil || stat.Ino != d.inode {
		return fmt.Errorf("descriptor %d was closed or reused", d.fd)
	}
	return nil
}

const tokenFormat = "%d %d %d %d %t %d %d %q"

func (t Token) String() string {
	return fmt.Sprintf(tokenFormat, t.Rank, t.Memory.fd, t.ParentDeathPipe.fd, t.Supervisor, t.SetProcs, t.Memory.inode, t.ParentDeathPipe.inode, t.Name)
}

// parseToken checks a launch token and applies it to this process, during package
// initialization. From then on the process dies when the parent-death pipe closes.
func parseToken(text string) (connector, error) {
	var t Token
	if _, err := fmt.Sscanf(text, tokenFormat, &t.Rank, &t.Memory.fd, &t.ParentDeathPipe.fd, &t.Supervisor, &t.SetProcs, &t.Memory.inode, &t.ParentDeathPipe.inode, &t.Name); err != nil {
		return nil, fmt.Errorf("%s=%q is not what pgasrun sets: unset it, or build launcher and program with the same version of goshmem", TokenVar, text)
	}
	if err := cmp.Or(t.Memory.check(), t.ParentDeathPipe.check()); err != nil {
		return nil, fmt.Errorf("the descriptors that pgasrun passed are closed: a wrapper between it and the program must leave them open (%d and %d; %w)",
			t.Memory.fd, t.ParentDeathPipe.fd, err)
	}
	if t.Name != "" {
		// Linux calls a process that was started from /proc/self/exe "exe". Only ps(1)
		// and similar tools see the name, so an error does not matter.
		_ = os.WriteFile("/proc/self/comm", []byte(t.Name), 0)
	}
	if t.SetProcs {
		passed.vars = []string{"GOMAXPROCS"} // the runtime has read it
	}
	passed.files = []int{t.Memory.fd, t.ParentDeathPipe.fd}
	go func() {
		awaitClose(os.NewFile(uintptr(t.ParentDeathPipe.fd), "parent-death pipe"))
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
	}()
	return t.connect, nil
}

func (t Token) connect(l *Link) (err error) {
	l.Rank, l.Supervised = t.Rank, true
	l.Area, err = shm.Attach(shm.File{File: os.NewFile(uintptr(t.Memory.fd), "shared memory")})
	if err != nil {
		return err
	}
	if t.Rank < 0 || t.Rank >= l.Area.PEs || l.Area.Joined(t.Rank) {
		return fmt.Errorf("the place of PE %d is taken: a job runs one program as each PE", t.Rank)
	}
	if t.Rank == 0 {
		l.Area.SetTimes(l.Settings) // the supervisor cannot know the program's options
	}
	if os.Getppid() != t.Supervisor {
		l.Area.Mark(t.Rank)
	}
	l.useUplink()
	return nil
}

// useUplink takes the clock and the way to the other hosts from the area's spoke, if it has one.
func (l *Link) useUplink() {
	uplink := &l.Area.Uplink
	if !uplink.IsOpen() {
		return
	}
	host.SetClockOffset(uplink.ClockOffset)
	l.Network.Secret, l.Network.Ending = uplink.Secret[:], l.Area.InGrace.Load
	l.Network.Allgather = func(own []byte) ([][]byte, error) { return l.Area.Allgather(l.Rank, own) }
	l.Network.Address, _ = netip.ParseAddr(uplink.Address()) // it stays zero if unknown
	l.Network.Plain, l.Network.HostName, l.Network.Warn = l.Settings.Plain, l.Area.HostName, diag.Say
	l.Network.Pulse = l.Area.Pulse(l.Rank)
	l.Network.PulseOf = func(pe int) (uint64, error) {
		reach := l.Area.Refresh()
		for reach == shm.SomeLate { // an old pulse shows a stopped PE, and a wait for a cut link as a deadlock
			reach = l.Area.Refresh()
		}
		if reach == shm.SomeGone {
			return l.Area.Pulse(pe).Load(), errors.New("a host has left the job")
		}
		return l.Area.Pulse(pe).Load(), nil
	}
	// A little longer than the hub's, which can tell which host is at fault.
	l.Network.Timeout = l.Settings.HostTimeout + max(l.Settings.HostTimeout/4, time.Second)
}

// awaitClose blocks until the other end of a pipe or socket that carries no data is closed.
func awaitClose(f *os.File) { _, _ = f.Read(make([]byte, 1)) }
