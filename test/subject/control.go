package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/pgas"
)

// controlJobs load the control plane.
var controlJobs = map[string]body{
	"computing-in-turn": func(pe *pgas.PE) {
		for turn := range pe.Size() {
			if turn == pe.Rank() {
				crowd(amount())
			}
			pe.Barrier()
		}
	},
}

// isPMIRank reads the first environment, since the library removes the variable.
func isPMIRank(rank int) bool {
	env, err := os.ReadFile("/proc/self/environ")
	must(err)
	return bytes.Contains(env, fmt.Appendf(nil, "PMI_RANK=%d\x00", rank))
}

func init() {
	flag.Func("spare-descriptors", "as in 1:3, leave PE 1 of a PMI job only 3 free descriptors", func(text string) error {
		var rank, spare int
		if _, err := fmt.Sscanf(text, "%d:%d", &rank, &spare); err != nil || !isPMIRank(rank) {
			return err
		}
		time.Sleep(time.Microsecond) // the runtime opens its poller for the first timer
		must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 200, Max: 200}))
		for err := error(nil); err == nil; {
			_, err = syscall.Dup(1)
		}
		for i := range spare {
			must(syscall.Close(199 - i))
		}
		return nil
	})
}
