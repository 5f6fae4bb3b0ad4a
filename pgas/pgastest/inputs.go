package pgastest

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/launch"
)

// `go test` reuses a result until a file or variable that the test read changes. It
// learns of those from a log that package os keeps, in the one process it started.
// So each PE keeps such a log too, and that process then repeats the PEs' accesses.

const (
	logFlag = "test.testlogfile"
	logsVar = "PGASTEST_LOGS" // tells a PE the directory for its log
)

// A PE names its own log, because all PEs get the same arguments.
func init() {
	dir := os.Getenv(logsVar)
	_ = os.Unsetenv(logsVar) // so that the PE's children do not act as PEs
	if dir != "" {
		testing.Init() // defines the flag
		if err := flag.Set(logFlag, filepath.Join(dir, strconv.Itoa(os.Getpid()))); err != nil {
			panic(err)
		}
	}
}

// makeLogDir makes a directory for a job's logs, or returns "" if the result will not be cached.
func makeLogDir(temp string) (string, error) {
	if f := flag.Lookup(logFlag); f == nil || f.Value.String() == "" {
		return "", nil
	}
	return os.MkdirTemp(temp, "pgastest-logs")
}

func replayLogs(dir string) error {
	if dir == "" {
		return nil
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		log, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		replayLog(string(log))
	}
	return nil
}

// replayLog makes each call only to have it logged, so the results do not matter.
func replayLog(log string) {
	dir := launch.Dir
	for line := range strings.SplitSeq(log, "\n") {
		op, name, _ := strings.Cut(line, " ")
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, name)
		}
		switch op {
		case "getenv":
			_ = os.Getenv(name)
		case "chdir":
			dir = path
			fallthrough
		case "stat":
			_, _ = os.Stat(path)
		case "open":
			_, _ = os.ReadDir(path) // logged as an open, but never opens a FIFO or a device
		}
	}
}
