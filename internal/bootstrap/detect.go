package bootstrap

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// A connector attaches to one launcher's job. It fills in a Link's rank and control area.
type connector func(*Link) error

// The launcher is detected during package initialization, before the program can change its environment.
var (
	ownDigest             = identityDigest()
	isCopy                = isAncestorsPlace()
	launcher, launcherErr = func() (connector, error) {
		if isCopy {
			return nil, nil
		}
		inOneTaskStep = inSlurmStep() && os.Getenv("SLURM_STEP_NUM_TASKS") == "1"
		return detect()
	}()
)

// identityDigest tells one PE of one job from any other.
func identityDigest() uint64 {
	digest := fnv.New64a()
	for _, name := range slices.Concat(identityVars, ompiJobVars, slurmJobVars) {
		_, _ = digest.Write([]byte(os.Getenv(name) + "\x00")) // never fails
	}
	return digest.Sum64()
}

// The variables that name a job. In Open MPI 4 the namespace alone has only 16 bits that vary.
var (
	ompiJobVars  = []string{"PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR"}
	slurmJobVars = []string{"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}
)

var identityVars = []string{
	TokenVar, RankVar, "PMI_FD", "PMI_PORT", "PMI_RANK", "PMI_SIZE",
	"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "SLURM_STEP_NUM_TASKS",
}

// Launched reports whether a launcher started this process as a PE.
func Launched() bool { return launcher != nil || launcherErr != nil }

// detect finds the launcher that started this process. Launchers can be nested, and
// the outer ones' variables are inherited, so the order of the cases matters.
func detect() (connector, error) {
	var env envParser
	switch {
	case isSet(TokenVar):
		return parseToken(os.Getenv(TokenVar))

	case isInheritedSocket(os.Getenv("PMI_FD")):
		fd, id := env.get("PMI_FD"), env.identity("PMI_RANK", "PMI_SIZE")
		passed.files = []int{fd}
		return func(l *Link) error {
			client, err := openPMI(os.NewFile(uintptr(fd), "PMI"))
			if err == nil {
				err = l.joinThrough(client, id)
			}
			if err != nil {
				return err
			}
			return client.Detach()
		}, env.err

	case isSlurmTask(): // any mpirun variables were inherited from outside the srun
		return detectSlurm()

	case isSet("OMPI_COMM_WORLD_SIZE"):
		id := env.identity("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
		if local := env.get("OMPI_COMM_WORLD_LOCAL_SIZE"); env.err == nil && local != id.size {
			if !offersPMIx() {
				return nil, spansMachines(fmt.Sprintf("%d of its %d PEs are on this one", local, id.size))
			}
			return throughPMIx(), nil
		}
		return id.byKey(ompiJobVars...), env.err

	case isSet("PMI_PORT"):
		return nil, errors.New("the launcher offers PMI on a port, which goshmem does not speak: leave out -pmi-port, or use pgasrun")

	case offersPMIx() && !isSlurmsPMIx(): // such as prterun, whose daemons may be a Slurm step
		return throughPMIx(), nil

	case isOneOfTorchruns():
		return nil, cannotConnect("torchrun", "TORCHELASTIC_RUN_ID")

	case isSet("PALS_RANKID") && mayBeMisled():
		return nil, cannotConnect("Cray's PALS", "PALS_RANKID")

	case inSlurmStep():
		return detectSlurm()

	case isSet("PMI_FD") && !isSet("PMIX_RANK"):
		// A stale variable cannot be told from a wrapper that closed the socket, so only warn.
		fd, id := env.get("PMI_FD"), env.identity("PMI_RANK", "PMI_SIZE")
		if env.err == nil && id.size > 1 {
			diag.Say(fmt.Sprintf("PMI_FD=%d is no open socket, so this program runs as a job of its own: "+
				"if it is one of the launcher's %d PEs, its wrapper must leave that descriptor open", fd, id.size))
		}
		return nil, env.err

	case isSet("PMIX_RANK"), isSet("PMI_RANK"):
		return nil, errors.New("a launcher that goshmem does not know has set PMIX_RANK or PMI_RANK: use pgasrun, MPICH's mpiexec, Open MPI's mpirun or srun")
	}
	return nil, nil
}

func isOneOfTorchruns() bool {
	return isSet("TORCHELASTIC_RUN_ID") && os.Getenv("WORLD_SIZE") != "1" && mayBeMisled()
}

// mayBeMisled reports whether the user may expect a launcher to connect this process to others. That is
// not so if it is to join by address, or descends from a PE, whose launcher the variables describe.
func mayBeMisled() bool {
	_, descendsFromPE := host.CompareMark(0)
	return !descendsFromPE && !config.JoinAsked()
}

// cannotConnect refuses a launcher under which each process would be a job of its own.
func cannotConnect(launcher, variable string) error {
	return fmt.Errorf("%s is set, so %s started this program, and it offers neither PMI nor PMIx to connect the PEs: "+
		"use pgasrun, mpirun, srun or PGAS_JOIN, or for a separate job in each process, put pgasrun before the program", variable, launcher)
}

func isSet(name string) bool { return os.Getenv(name) != "" }

func isInheritedSocket(number string) bool {
	_, ok := inheritedSocket(number)
	return ok
}

// inheritedSocket returns the inode of the socket that number names, if that came through exec.
// One that is close-on-exec was opened by this process, under a number left free.
func inheritedSocket(number string) (inode uint64, ok bool) {
	fd, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return 0, false
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if err != nil || flags&unix.FD_CLOEXEC != 0 {
		return 0, false
	}
	var stat unix.Stat_t
	ok = unix.Fstat(int(fd), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK
	return stat.Ino, ok
}

func spansMachines(how string) error {
	return fmt.Errorf("the job spans machines (%s), and the launcher offers neither PMI nor PMIx to connect them: "+
		"use pgasrun -host, mpirun, srun --mpi=pmix or srun --mpi=pmi2, or place all PEs on the same node", how)
}

// identity is the rank and job size that an external launcher gave this process.
type identity struct{ rank, size int }

// byKey connects the processes in which the named variables have the same values.
func (s identity) byKey(names ...string) connector {
	var key strings.Builder
	for _, name := range names {
		fmt.Fprintf(&key, "%s=%q", name, os.Getenv(name))
	}
	return func(l *Link) error { return l.exchange(s, key.String()) }
}

// envParser parses numeric environment variables and keeps the first error.
type envParser struct{ err error }

func (e *envParser) get(name string) int {
	n, err := strconv.Atoi(os.Getenv(name))
	if (err != nil || n < 0) && e.err == nil {
		e.err = fmt.Errorf("the launcher's %s is %q and should be a number: if no launcher runs this program, unset its variables", name, os.Getenv(name))
	}
	return n
}

func (e *envParser) identity(rankVar, sizeVar string) identity {
	s := identity{e.get(rankVar), e.get(sizeVar)}
	if e.err == nil {
		e.err = shm.CheckPEs(s.size)
	}
	if e.err == nil && s.rank >= s.size {
		e.err = fmt.Errorf("the launcher's %s is %d and should be below %s, %d", rankVar, s.rank, sizeVar, s.size)
	}
	return s
}
