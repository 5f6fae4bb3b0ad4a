//go:build !linux || pgasportable

package launch

import (
	"os"
	"syscall"
)

// Only Linux can start a running image again. Elsewhere the file is identified as the
// process starts, so that a rebuilt one is refused.
var ownProgram, ownProgramErr = func() (program, error) {
	path, err := os.Executable()
	return programAt(path), err
}()

func self() (program, error) { return ownProgram, ownProgramErr }

// DieWithParent does nothing here: the parent-death pipe ends the PEs.
func DieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

// exitedChild finds none: only Linux makes a container's first process the parent of its orphans.
func exitedChild() int { return 0 }
