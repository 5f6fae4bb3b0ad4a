// Package failure says why a job ends. It lies apart from package control so that a program
// for one machine does not link that package's encoder.
package failure

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/goshmem/goshmem/internal/config"
)

// Failure is the cause of a job's end. The zero value ends it with status 0 and no report.
type Failure struct {
	Kind   Kind
	PE     int
	Host   string // where it happened, if the job has named hosts
	Status int    // to exit with
	Detail string
}

// Kind says what happened, and so what the other fields mean.
type Kind int

// The kinds of failure.
const (
	Reported     Kind = iota // Detail is the whole report, and may have several lines or none
	Killed                   // the PE, by the signal in Detail
	OutOfMemory              // the PE was killed while the kernel's OOM killer was at work
	Exited                   // the PE, with Status
	ExitedEarly              // the PE, with 0, between Init and Finalize
	NeverJoined              // the PE exited with 0, and another then called Init
	Died                     // the PE, in a way that is not known
	Silent                   // the host, for the duration in Detail
	SilentAtEnd              // like Silent, once the job had failed or was cut short
	AllSilent                // like Silent, and the other hosts for about as long
	Disconnected             // the host, for the reason in Detail
)

// New returns a failure whose report is formatted as by fmt.Sprintf.
func New(status int, format string, args ...any) *Failure {
	return &Failure{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// String returns the report for the user.
func (f Failure) String() string {
	text := f.Detail
	switch f.Kind {
	case Killed:
		text = fmt.Sprintf("PE %d was killed by %s", f.PE, f.Detail)
	case OutOfMemory:
		text = fmt.Sprintf("PE %d was killed by SIGKILL, probably from the kernel's OOM killer: the job ran out of memory. Use less, or raise the limit", f.PE)
	case Exited:
		text = fmt.Sprintf("PE %d exited with status %d", f.PE, f.Status)
	case ExitedEarly:
		text = fmt.Sprintf("PE %d exited with status 0 before the job was over: return from the body, or call Finalize or Exit", f.PE)
	case NeverJoined:
		text = fmt.Sprintf("PE %d exited with status 0 without joining its peers in Init", f.PE)
	case Died:
		text = fmt.Sprintf("PE %d died or exited before the job was over%s", f.PE, f.Detail)
	case Silent:
		return fmt.Sprintf("lost %s, which has been silent for %s: check that host and the network to it, or raise %s", f.Host, f.Detail, config.HostTimeoutVar)
	case SilentAtEnd:
		return fmt.Sprintf("lost %s, which has been silent for %s: check that host and the network to it", f.Host, f.Detail)
	case AllSilent:
		return fmt.Sprintf("lost all hosts, which have been silent for %s: check this machine's network, or raise %s", f.Detail, config.HostTimeoutVar)
	case Disconnected:
		return fmt.Sprintf("lost the connection to %s (%s): check that host, and what ended ssh or pgasrun there", f.Host, f.Detail)
	}
	if text == "" || f.Host == "" {
		return text
	}
	first, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%s (on %s)%s", first, f.Host, text[len(first):])
}

// Remedy returns the usual advice for an error, unless its cause is a lack of descriptors.
func Remedy(err error, usual string) string {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return "raise `ulimit -n`"
	}
	return usual
}
