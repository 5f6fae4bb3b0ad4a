package bootstrap

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/shm"
)

// A store is what a job needs of a launcher that starts it on several hosts.
type store interface {
	// Put publishes a short value, which others can get from this PE after the next Barrier. No two PEs use one key.
	Put(key, value string) error
	Barrier() error
	Get(pe int, key string) (string, error)

	// Detach ends start-up. From then on the PEs watch each other, and the launcher
	// should leave them time to report a death. Finished says that an exit is none.
	Detach() error
	Finished()

	// Abort has the launcher kill the job.
	Abort(status int)
}

// hostTable is where the PEs are. Only PE 0 learns it.
type hostTable struct {
	hostOf  []int32
	names   []string // by host
	leaders []int    // likewise: the first PE
}

// The invitation has the layout's version, a random name for the job's sockets, and the number of hosts.
const (
	invitationKey    = "goshmem"
	invitationFormat = "layout %d %s %d"
)

// joinThrough connects the PEs of a launcher with a store, on any number of hosts. The caller then detaches.
//
// Each publishes its host. PE 0 reads them all, and publishes each host's first PE and an invitation. So a
// job of n PEs makes about 4n requests, and two barriers. On several hosts a third one passes the keys.
func (l *Link) joinThrough(s store, id identity) error {
	l.Rank, l.store = id.rank, s
	stopWarning := l.warnOnStall(func() string { return "the launcher's other processes to call Init" })
	machine := machineName()
	err := errors.Join(s.Put(hostKey(l.Rank), machine), s.Barrier())
	stopWarning()
	if err != nil {
		return err
	}
	var table hostTable
	if l.Rank == 0 {
		if table, err = invite(s, id.size); err != nil {
			l.abort(failure.New(1, "%v", err))
		}
	}
	if err := s.Barrier(); err != nil {
		return err
	}

	socket, hosts, first, err := readInvitation(s, machine)
	switch {
	case err != nil:
	case hosts == 1:
		err = l.exchange(id, socket)
	case first != l.Rank:
		if err = s.Barrier(); err == nil {
			err = l.attach(socket, first)
		}
	default:
		if err := l.lead(table); err != nil {
			l.abort(failure.New(1, "%v", err))
		}
		if err := l.serve(socket); err != nil {
			l.End(1, err.Error())
		}
	}
	return err
}

// A launcher may drop a report that it has not passed on when it kills the job.
const (
	readLimit   = 3 * time.Second        // for it to read the report
	outputGrace = 100 * time.Millisecond // for the rest of the way
)

// abort prints a cause, and has the launcher end a job that the PEs cannot end themselves.
func (l *Link) abort(cause *failure.Failure) {
	if text := cause.String(); text != "" {
		diag.Say(text)
	}
	for start := time.Now(); hasUnread(unix.Stderr) && time.Since(start) < readLimit; {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(outputGrace)
	l.store.Abort(cause.Status)
	exitLater(cause.Status)
}

// machineName returns the host's name, and words that tell it from a namesake. PEs for which it is the
// same can meet at the job's socket. So two containers on one kernel are two hosts, unless they can too.
func machineName() string {
	name, _ := os.Hostname() // on error, a PE on another host fails later, when it connects
	return fmt.Sprintln(name, host.BootID(), os.Geteuid(), socketScope())
}

func hostKey(pe int) string { return fmt.Sprint("goshmem-pe-", pe) }

func leaderKey(machine string) string {
	digest := sha256.Sum256([]byte(machine)) // a key is short, and has no spaces
	return fmt.Sprintf("goshmem-host-%x", digest[:16])
}

// invite is PE 0's work between the barriers. It numbers the hosts in the order of their first PEs.
func invite(s store, pes int) (t hostTable, err error) {
	numbers := map[string]int32{}
	for pe := range pes {
		machine, err := s.Get(pe, hostKey(pe))
		if _, known := numbers[machine]; !known && err == nil {
			name, _, _ := strings.Cut(machine, " ")
			numbers[machine], t.names, t.leaders = int32(len(t.names)), append(t.names, name), append(t.leaders, pe)
			err = s.Put(leaderKey(machine), strconv.Itoa(pe))
		}
		if err != nil {
			return t, err
		}
		t.hostOf = append(t.hostOf, numbers[machine])
	}
	if len(t.names) > 1 && !rma.HasFabric {
		return t, fmt.Errorf("the job spans machines (PE 0 is on %s and PE %d on %s), but %w", t.names[0], t.leaders[1], t.names[1], rma.ErrNoFabric)
	}
	return t, s.Put(invitationKey, fmt.Sprintf(invitationFormat, shm.Layout(), rand.Text(), len(t.names)))
}

// readInvitation also returns the first PE on the caller's machine. Each host's socket has a
// key of its own, or a PE could see the beacon of another host on the same kernel.
func readInvitation(s store, machine string) (socket string, hosts, first int, err error) {
	invitation, errInvitation := s.Get(0, invitationKey)
	leader, errLeader := s.Get(0, leaderKey(machine))
	if err := cmp.Or(errInvitation, errLeader); err != nil {
		return "", 0, 0, err
	}
	var layout int
	if _, err := fmt.Sscanf(invitation+" "+leader, invitationFormat+" %d", &layout, &socket, &hosts, &first); err != nil || layout != shm.Layout() {
		return "", 0, 0, errors.New("PE 0 has another version of goshmem: build all PEs with the same")
	}
	return socket + leader, hosts, first, nil
}
