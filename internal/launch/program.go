package launch

import (
	"fmt"
	"io/fs"
	"os"
)

// A program is the file that every PE of a job is to run.
type program struct {
	path string
	file fs.FileInfo // what path named at first; nil if that cannot change, or was nothing
	name string      // for ps(1), where path would give the PEs another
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
