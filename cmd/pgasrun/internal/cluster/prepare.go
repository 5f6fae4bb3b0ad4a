package cluster

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
)

// prepare does all that can fail before a PE starts, so that a job starts on all hosts or on none.
func (a remote) prepare(c command) (job launch.Job, refused *failure.Failure) {
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // it was a variable where it came from
	}
	job = launch.Job{Args: c.Args, Bind: c.Bind}
	if c.Copy {
		job.Path = copyOfProgram(c)
		if err := a.fetchProgram(job.Path); err != nil {
			return job, failure.New(launch.StatusCannot, "cannot copy the program (%v): %s", err, failure.Remedy(err, "give the login a TMPDIR with more room"))
		}
	}

	// Hosts that need a copy may well lack the directory. The PEs then stay in the login's.
	switch err := os.Chdir(c.Dir); {
	case err == nil:
		_ = os.Setenv("PWD", c.Dir)
	case !c.Copy:
		return job, failure.New(launch.StatusFailed, "cannot enter the working directory (%v): start from one that all hosts have, or use -copy", err)
	}
	if !c.Copy {
		job.Path, refused = launch.Find(c.Args[0])
		if refused != nil {
			return job, failure.New(refused.Status, "%s, or use -copy", refused)
		}
	}

	var input *os.File
	settings, err := config.Read()
	if err == nil {
		job.Stdin, input, err = os.Pipe()
	}
	if err == nil {
		err = a.Start(settings, loginAddress())
	}
	if err != nil {
		return job, failure.New(launch.StatusFailed, "%v", err)
	}
	if a.Area.OnHost()[0] == 0 {
		// A PE that reads no more holds up the rest for ever, as with a pipe. An error ends its input.
		go func() { _ = a.fetch(input, func(int) control.Message { return inputQuery{} }) }()
	}
	return job, nil
}

// loginAddress returns the IP address at which ssh reached this host, or "".
func loginAddress() string {
	if words := strings.Fields(os.Getenv("SSH_CONNECTION")); len(words) == 4 {
		return words[2]
	}
	return ""
}

// copyOfProgram returns a path beside the copy of pgasrun, in the directory that copyScript made.
func copyOfProgram(c command) string {
	return filepath.Join(filepath.Dir(os.Args[0]), "program", filepath.Base(c.Args[0]))
}

func (a remote) fetchProgram(path string) error {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	return a.fetch(file, func(offset int) control.Message { return programQuery(offset) })
}

// removeCopies backs up the shells of copyScript, one of which may have cleaned up too early.
func removeCopies(c command) {
	program := copyOfProgram(c)
	for _, path := range []string{program, filepath.Dir(program), os.Args[0], filepath.Dir(os.Args[0])} {
		_ = os.Remove(path)
	}
}
