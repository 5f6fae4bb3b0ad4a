package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/goshmem/goshmem/internal/control/failure"
)

// Find looks a program up as the shell does.
func Find(program string) (path string, refused *failure.Failure) {
	path, err := exec.LookPath(program)
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", failure.New(StatusNotFound, "%s was not found: check the path", program)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
		return "", failure.New(StatusNotFound, "%s was not found on PATH: for a program in this folder, write ./%[1]s", program)
	}
	return "", failure.New(StatusCannot, "%s is not executable (%v): name a file with execute permission", program, errors.Unwrap(err))
}

// A program is the file that every PE of a job is to run.
type program struct {
	path string
	file fs.FileInfo // what path named at first; nil if that cannot change, or was nothing
	name string      // for ps(1), where path would give the PEs another
}

// findProgram takes an empty path for the program that is running.
func findProgram(path string) (program, error) {
	if path == "" {
		return self()
	}
	return programAt(path), nil
}

func programAt(path string) program {
	file, _ := os.Stat(path) // starting it will report the error
	return program{path: path, file: file}
}

// check refuses a program that has been rebuilt, which would mix two versions in one job.
func (p program) check() error {
	if p.file == nil {
		return nil
	}
	now, err := os.Stat(p.path)
	if err == nil && (!os.SameFile(p.file, now) || !p.file.ModTime().Equal(now.ModTime())) {
		return fmt.Errorf("%s was replaced while the job was starting: run it again", p.path)
	}
	return nil
}
