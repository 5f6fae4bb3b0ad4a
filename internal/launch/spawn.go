package launch

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// spawner starts the processes of one job.
type spawner struct {
	Job
	ranks   []int // on this host
	program program
	output  *output
	token   bootstrap.Token
	env     []string
	cores   []int
	passed  []*os.File // as descriptors 3 and up; nil for one that is to be closed
	owned   []*os.File // includes the write end of the parent-death pipe
}

func newSpawner(j Job, area *shm.Area, out *output) (*spawner, error) {
	ranks := area.OnHost()
	// Each PE costs a process handle and a pipe for each stream.
	if need, allowed := (1+out.streams())*len(ranks)+32, host.OpenFiles(); need > allowed {
		return nil, fmt.Errorf("%d PEs need %d open files, and `ulimit -n` allows %d: raise it", len(ranks), need, allowed)
	}
	program, err := findProgram(j.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot find this program to start it again (%w): start it with pgasrun", err)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &spawner{Job: j, ranks: ranks, program: program, output: out, cores: host.Cores(), owned: []*os.File{r, w}}
	if here, _ := os.Getwd(); here == s.Dir {
		s.Dir = "" // it can be inherited even where its path cannot be followed
	}
	// A blocking pipe would cost each PE a thread. Package exec calls Fd, which makes r blocking, but leaves a duplicate as it is.
	deathPipe := s.duplicate(r.Fd())
	_ = unix.SetNonblock(int(deathPipe.Fd()), true) // fails only if it is nil
	s.token = bootstrap.Token{Memory: s.pass(area.File.File), ParentDeathPipe: s.pass(deathPipe), Supervisor: os.Getpid(), Name: program.name}
	s.env = append(os.Environ(), j.Env...) // of two values, package exec takes the last
	s.token.SetProcs = os.Getenv("GOMAXPROCS") == ""
	if s.token.SetProcs {
		s.env = append(s.env, fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)/len(ranks), 1)))
	}
	return s, nil
}

// duplicate returns nil, which a child finds closed, if descriptors have run out.
func (s *spawner) duplicate(fd uintptr) *os.File {
	copied, _ := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	file := os.NewFile(uintptr(copied), "inherited")
	s.owned = append(s.owned, file)
	return file
}

// firstPassed is clear of the descriptors that scripts pick: 3 to 9, the shells' own
// from 10 up and from 63 down, and round numbers such as 99, 100 and 200.
const firstPassed = 113

// pass gives the PEs a file under a high descriptor that the user's shell left free.
// Those that it left open keep their numbers.
func (s *spawner) pass(file *os.File) bootstrap.Descriptor {
	first := min(firstPassed, host.OpenFiles()/2)
	for {
		fd := 3 + len(s.passed)
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		switch {
		case err == nil && flags&unix.FD_CLOEXEC == 0:
			s.passed = append(s.passed, s.duplicate(uintptr(fd)))
		case fd < first:
			s.passed = append(s.passed, nil)
		default:
			s.passed = append(s.passed, file)
			return bootstrap.Describe(file, fd)
		}
	}
}

func (s *spawner) start(rank int) (*exec.Cmd, error) {
	if err := s.program.check(); err != nil {
		return nil, err
	}
	s.token.Rank = rank
	cmd := &exec.Cmd{
		Path: s.program.path, Args: s.Args, Dir: s.Dir, ExtraFiles: s.passed, SysProcAttr: &syscall.SysProcAttr{},
		Env: append(slices.Clip(s.env), bootstrap.TokenVar+"="+s.token.String(), fmt.Sprint(bootstrap.RankVar, "=", rank)),
	}
	DieWithParent(cmd.SysProcAttr, syscall.SIGKILL)

	if s.Debugger != nil && rank == s.Debugged {
		cmd.Path, cmd.Args = s.Debugger[0], slices.Concat(s.Debugger, []string{s.Path}, s.Args[1:])
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	} else {
		if rank == 0 && s.Stdin != nil && s.Debugger == nil {
			cmd.Stdin = s.Stdin
		}
		stdout, stderr, err := s.output.connect(rank)
		defer closeAll(stdout, stderr)
		if err != nil {
			return nil, err
		}
		cmd.Stdout, cmd.Stderr = stdout, stderr
		cmd.SysProcAttr.Setpgid = s.Debugger != nil // out of reach of the debugger's Ctrl-C
	}

	if s.Bind {
		// The child inherits this thread's cores, so its runtime never sees others.
		if err := host.Bind(host.CoreShare(s.cores, slices.Index(s.ranks, rank), len(s.ranks))); err != nil {
			return nil, err
		}
		defer func() { _ = host.Bind(s.cores) }() // they were ours before
	}
	return cmd, cmd.Start()
}

func (s *spawner) close() { closeAll(s.owned...) }

// closeAll closes files that we wrote nothing to, so errors do not matter.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
