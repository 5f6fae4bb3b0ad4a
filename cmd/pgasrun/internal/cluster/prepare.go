package cluster

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/shm"
)

// prepare does all that can fail before a PE starts, so that a job starts on all hosts or on none.
func (s *supervisor) prepare(p plan) (job launch.Job, refused *launch.Result) {
	refuse := func(status int, format string, args ...any) (launch.Job, *launch.Result) {
		return job, &launch.Result{Status: status, Report: fmt.Sprintf(format, args...)}
	}
	for _, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // it was a variable where it came from
	}
	job = launch.Job{Args: p.Args, Bind: p.Bind}
	if p.Copy {
		job.Path = copyOfProgram(p)
		if err := s.receiveProgram(job.Path, p.ProgramSize); err != nil {
			return refuse(launch.StatusCannot, "cannot copy the program (%v): give the login a TMPDIR with more room", err)
		}
	}

	// Hosts that need a copy may well lack the directory. The PEs then stay in the login's.
	switch err := os.Chdir(p.Dir); {
	case err == nil:
		_ = os.Setenv("PWD", p.Dir)
	case !p.Copy:
		return refuse(launch.StatusFailed, "cannot enter the working directory (%v): start from one that all hosts have, or use -copy", err)
	}
	if !p.Copy {
		job.Path, refused = launch.Find(p.Args[0])
		if refused != nil {
			return refuse(refused.Status, "%s, or use -copy", refused.Report)
		}
	}

	if slices.Max(p.HostOf) > 0 && lacksFabric(job.Path) {
		return refuse(launch.StatusFailed, "%s cannot run on several hosts: "+
			"install libfabric's headers, and build it with this version of goshmem and CGO_ENABLED=1 go build -tags libfabric", p.Args[0])
	}

	var err error
	job.Stdin, s.stdin, err = os.Pipe()
	if err == nil {
		err = s.createArea(p)
	}
	if err != nil {
		return refuse(launch.StatusFailed, "%v", err)
	}
	return job, nil
}

// lacksFabric reports whether a file is a goshmem program that was built without the tag. Its
// PEs would find that out too, but one from a release for one machine would not know the remedy.
func lacksFabric(path string) bool {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return false // it may be a wrapper
	}
	isOurs := func(m *debug.Module) bool { return m.Path == diag.Module }
	isTagged := func(s debug.BuildSetting) bool { return s.Key == "-tags" && strings.Contains(s.Value, "libfabric") }
	usesPGAS := slices.ContainsFunc(append(info.Deps, &info.Main), isOurs) && info.Path != diag.Module+"/cmd/pgasrun"
	return usesPGAS && !slices.ContainsFunc(info.Settings, isTagged)
}

func (s *supervisor) createArea(p plan) error {
	env, err := config.Read()
	if err != nil {
		return err
	}
	env.Trace, env.Profile = "", p.Journalled // the coordinator writes both
	s.Area, err = shm.Create(len(p.HostOf), env, p.Interactive)
	if err != nil {
		return err
	}
	s.Area.Place(p.HostOf, p.Names, p.Host)
	s.Area.OpenUplink(p.Secret, host.ClockOffset(host.Now, s.readCoordinatorsClock), loginAddress())
	return nil
}

// loginAddress returns the IP address at which ssh reached this host, or "".
func loginAddress() string {
	if words := strings.Fields(os.Getenv("SSH_CONNECTION")); len(words) == 4 {
		return words[2]
	}
	return ""
}

func (s *supervisor) readCoordinatorsClock() time.Duration {
	s.send(clockQuery{})
	reading, _ := s.receive().(clockReading) // if the connection has ended, no PE will start
	return time.Duration(reading)
}

// copyOfProgram returns a path beside the copy of pgasrun, in the directory that copyScript made.
func copyOfProgram(p plan) string {
	return filepath.Join(filepath.Dir(os.Args[0]), "program", filepath.Base(p.Args[0]))
}

func (s *supervisor) receiveProgram(path string, size int) error {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	for size > 0 && err == nil {
		piece, ok := s.receive().(programPiece)
		if !ok {
			err = io.ErrUnexpectedEOF
			break
		}
		_, err = file.Write(piece)
		size -= len(piece)
	}
	return errors.Join(err, file.Close())
}

// removeCopies backs up the shells of copyScript, one of which may have cleaned up too early.
func removeCopies(p plan) {
	program := copyOfProgram(p)
	for _, path := range []string{program, filepath.Dir(program), os.Args[0], filepath.Dir(os.Args[0])} {
		_ = os.Remove(path)
	}
}
