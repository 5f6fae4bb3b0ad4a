package bootstrap

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/host"
)

// passed is what the launcher gave this process besides identityVars. detect fills it in.
var passed struct {
	files []int
	vars  []string
}

// Claim takes the place in the job that the launcher's variables and descriptors stand for. It removes them from
// the reach of exec, so that no child joins as the same PE. With keepForMPI, the variables of other launchers stay.
//
// A child may still be given a copy from before that, such as Python's os.environ. So the process
// is also marked with a digest of the variables, by which its descendants know that they are used.
func Claim(keepForMPI bool) {
	if !Launched() && !isCopy {
		return
	}
	if launcher != nil {
		host.Mark(ownDigest)
	}
	for _, fd := range passed.files {
		unix.CloseOnExec(fd)
	}
	for _, name := range slices.Concat(identityVars, passed.vars) {
		if !keepForMPI || strings.HasPrefix(name, "PGAS_") {
			_ = os.Unsetenv(name) // fails only for a malformed name
		}
	}
}

// Reserve keeps the place from this process's children until Claim, but not from a program that it becomes by exec.
func Reserve() {
	if launcher != nil {
		host.Mark(reservation())
	}
}

// A reservation is a mark of three parts: the low bits of the digest and of the PMI socket's inode, and a process ID.
const (
	inodeBits = 16
	pidBits   = 22 // all that Linux uses
)

func reservation() uint64 {
	inode, _ := inheritedSocket(os.Getenv("PMI_FD"))
	return (ownDigest<<inodeBits|inode%(1<<inodeBits))<<pidBits | uint64(os.Getpid())
}

// isAncestorsPlace reports whether another process has claimed or reserved the place that the
// variables name. A nested mpiexec may set the very same values, but passes a socket of its own.
func isAncestorsPlace() bool {
	hasSocket := isInheritedSocket(os.Getenv("PMI_FD"))
	if host.HasMark(ownDigest) {
		return !hasSocket
	}
	differing, marked := host.CompareMark(reservation())
	if !marked || differing%(1<<pidBits) == 0 {
		return false
	}
	if hasSocket {
		return differing>>pidBits == 0
	}
	return differing>>(pidBits+inodeBits) == 0
}
