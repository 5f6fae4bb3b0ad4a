package join

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/mapping"
)

// TicketVar is the variable in which our own supervisor hands a PE its Ticket.
const TicketVar = "PGAS_TICKET"

// RankVar tells a wrapper script which PE it is starting.
const RankVar = "PGAS_RANK"

// Ticket admits a process to a supervised job.
type Ticket struct {
	Rank       int
	Memory     int  // descriptor of the shared file
	Lifeline   int  // descriptor of a pipe that closes when the job is over
	Supervisor int  // process ID
	SetProcs   bool // GOMAXPROCS is the supervisor's choice and not the user's
}

const ticketFormat = "%d %d %d %d %t"

func (t Ticket) String() string {
	return fmt.Sprintf(ticketFormat, t.Rank, t.Memory, t.Lifeline, t.Supervisor, t.SetProcs)
}

// redeem takes up a ticket as the process starts.
func redeem(text string) (connector, error) {
	var t Ticket
	if _, err := fmt.Sscanf(text, ticketFormat, &t.Rank, &t.Memory, &t.Lifeline, &t.Supervisor, &t.SetProcs); err != nil {
		return nil, fmt.Errorf("%s=%q is not what pgasrun sets: unset it", TicketVar, text)
	}
	var stat unix.Stat_t
	if unix.Fstat(t.Lifeline, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return nil, errors.New("the descriptors that pgasrun passed are closed: a wrapper between it and the program must leave them open")
	}
	if t.SetProcs {
		_ = os.Unsetenv("GOMAXPROCS") // the runtime has read it
	}
	unix.CloseOnExec(t.Memory)
	unix.CloseOnExec(t.Lifeline)
	go func() {
		awaitClose(os.NewFile(uintptr(t.Lifeline), "lifeline"))
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
	}()
	return t.connect, nil
}

func (t Ticket) connect(l *Link) (err error) {
	l.Rank, l.Supervised = t.Rank, true
	if l.Area, err = control.Attach(mapping.File{File: os.NewFile(uintptr(t.Memory), "shared memory")}); err != nil {
		return err
	}
	if t.Rank < 0 || t.Rank >= l.Area.PEs || l.Area.Members[t.Rank].Joins.Load() != 0 {
		return fmt.Errorf("the place of PE %d is taken: a job runs one program as each PE", t.Rank)
	}
	if os.Getppid() != t.Supervisor {
		l.Area.Mark(t.Rank)
	}
	return nil
}

// awaitClose blocks until the other end of a silent pipe or socket is closed.
func awaitClose(f *os.File) { _, _ = f.Read(make([]byte, 1)) }
