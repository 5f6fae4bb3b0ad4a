package bootstrap

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/shm"
)

// A connector fills in a Link's rank and control area.
type connector func(*Link) error

// The launcher is found as the process starts, before the program's own code can
// start another that would take itself for the same PE.
var launcher, launcherErr = func() (connector, error) {
	inOneTaskStep = inSlurmStep() && os.Getenv("SLURM_STEP_NUM_TASKS") == "1"
	found, err := detect()
	if found != nil || err != nil {
		for _, name := range identityVars {
			_ = os.Unsetenv(name) // fails only for a malformed name
		}
	}
	return found, err
}()

var identityVars = []string{
	TokenVar, RankVar, "PMI_FD", "PMI_PORT", "PMI_RANK", "PMI_SIZE",
	"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "SLURM_STEP_NUM_TASKS",
}

// Launched reports whether a launcher started this process as a PE.
func Launched() bool { return launcher != nil || launcherErr != nil }

// detect finds the launcher that started this process. Its variables may lie among
// those of others further out, which every descendant inherits.
func detect() (connector, error) {
	var env numbers
	switch {
	case isSet(TokenVar):
		return redeem(os.Getenv(TokenVar))

	case isInheritedSocket(os.Getenv("PMI_FD")):
		fd, seat := env.get("PMI_FD"), env.seat("PMI_RANK", "PMI_SIZE")
		unix.CloseOnExec(fd)
		return func(l *Link) error { return l.meetByPMI(seat, fd) }, env.err

	case isSlurmTask(): // so any variables of an mpirun come from round the srun
		return detectSlurm()

	case isSet("OMPI_COMM_WORLD_SIZE"):
		seat := env.seat("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
		if local := env.get("OMPI_COMM_WORLD_LOCAL_SIZE"); env.err == nil && local != seat.size {
			return nil, spansMachines(fmt.Sprintf("%d of its %d PEs are on this one", local, seat.size))
		}
		// In Open MPI 4 the namespace alone has only 16 bits that vary.
		return seat.byKey("PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR"), env.err

	case isSet("PMI_PORT"):
		return nil, errors.New("the launcher offers PMI on a port, which goshmem does not speak: leave out -pmi-port, or use pgasrun")

	case inSlurmStep():
		return detectSlurm()

	case isSet("PMI_FD") && !isSet("PMIX_RANK"):
		// A leftover looks the same as a launch through a wrapper that closed the socket.
		fd, seat := env.get("PMI_FD"), env.seat("PMI_RANK", "PMI_SIZE")
		if env.err == nil && seat.size > 1 {
			shm.Say(fmt.Sprintf("PMI_FD=%d is no open socket, so this program runs as a job of its own: "+
				"if it is one of the launcher's %d PEs, its wrapper must leave that descriptor open", fd, seat.size))
		}
		return nil, env.err

	case isSet("PMIX_RANK"), isSet("PMI_RANK"):
		return nil, errors.New("a launcher that goshmem does not know has set PMIX_RANK or PMI_RANK: use pgasrun, MPICH's mpiexec, Open MPI's mpirun or srun")
	}
	return nil, nil
}

func isSet(name string) bool { return os.Getenv(name) != "" }

// isInheritedSocket reports whether number names a socket that came through exec.
// One that is close-on-exec was opened by this process, under a number left free.
func isInheritedSocket(number string) bool {
	fd, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return false
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if err != nil || flags&unix.FD_CLOEXEC != 0 {
		return false
	}
	var stat unix.Stat_t
	return unix.Fstat(int(fd), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK
}

func spansMachines(how string) error {
	return fmt.Errorf("the job spans machines (%s), and goshmem runs on one: place all PEs on the same node", how)
}

// seat is a process's place in a job of another launcher's.
type seat struct{ rank, size int }

// byKey meets the processes that have the same values of some variables.
func (s seat) byKey(names ...string) connector {
	var key strings.Builder
	for _, name := range names {
		fmt.Fprintf(&key, "%s=%q", name, os.Getenv(name))
	}
	return func(l *Link) error { return l.meet(s, key.String()) }
}

// numbers reads variables and keeps the first error.
type numbers struct{ err error }

func (e *numbers) get(name string) int {
	n, err := strconv.Atoi(os.Getenv(name))
	if (err != nil || n < 0) && e.err == nil {
		e.err = fmt.Errorf("the launcher's %s is %q and should be a number: if no launcher runs this program, unset its variables", name, os.Getenv(name))
	}
	return n
}

func (e *numbers) seat(rankVar, sizeVar string) seat {
	s := seat{e.get(rankVar), e.get(sizeVar)}
	if e.err == nil {
		e.err = shm.CheckPEs(s.size)
	}
	if e.err == nil && s.rank >= s.size {
		e.err = fmt.Errorf("the launcher's %s is %d and should be below %s, %d", rankVar, s.rank, sizeVar, s.size)
	}
	return s
}
