// Package settings reads the environment variables that users may set.
package settings

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// The library, and the version of OpenSHMEM that it covers.
const (
	Name          = "goshmem"
	Version       = "0.1.0"
	StandardMajor = 1
	StandardMinor = 6
)

// Banner says all that in a line.
var Banner = fmt.Sprintf("%s %s (OpenSHMEM %d.%d)", Name, Version, StandardMajor, StandardMinor)

// The variables that pgasrun's options set.
const (
	HeapSizeVar = "SHMEM_SYMMETRIC_SIZE"
	ProfileVar  = "PGAS_PROFILE"
)

// Help lists every setting.
const Help = `  SHMEM_SYMMETRIC_SIZE  cap on each PE's heap, as in 512m or 1.5g (default: none)
  SHMEM_VERSION         any value: print the version at start-up
  SHMEM_INFO            any value: print this list at start-up
  SHMEM_DEBUG           any value: log start-up and every allocation
  PGAS_STALL            report when all PEs have been blocked this long (default 10s; 0 is off)
  PGAS_TRACE            write a Chrome trace of the job's blocking calls to this file
  PGAS_PROFILE          any value: end with a table of where the time went
  PGAS_PPROF            write each PE's CPU and heap profiles into this folder
  GOMAXPROCS            threads of Go code in each PE (default: the cores, divided among the PEs)
The four SHMEM_ settings may also be spelled SMA_.
`

// NoCap is the HeapSize of a heap that only memory limits.
const NoCap = -1

// Settings holds the values of the variables in Help.
type Settings struct {
	HeapSize                      int64
	Version, Info, Debug, Profile bool
	Stall                         time.Duration
	Trace, Pprof                  string
}

// Read parses the environment. An empty variable counts as unset.
func Read() (Settings, error) {
	isSet := func(name string) bool {
		_, value := standard(name)
		return value != ""
	}
	s := Settings{
		HeapSize: NoCap,
		Version:  isSet("SHMEM_VERSION"),
		Info:     isSet("SHMEM_INFO"),
		Debug:    isSet("SHMEM_DEBUG"),
		Profile:  os.Getenv(ProfileVar) != "",
		Stall:    10 * time.Second,
		Trace:    os.Getenv("PGAS_TRACE"),
		Pprof:    os.Getenv("PGAS_PPROF"),
	}
	var err error
	if name, value := standard(HeapSizeVar); value != "" {
		if s.HeapSize, err = ParseSize(value); err != nil {
			return s, fmt.Errorf("%s=%q is %w", name, value, err)
		}
	}
	if value := strings.TrimSpace(os.Getenv("PGAS_STALL")); value != "" {
		if s.Stall, err = time.ParseDuration(value); err != nil || s.Stall < 0 {
			return s, fmt.Errorf("PGAS_STALL=%q is not a duration: write one as in 30s or 500ms, or 0 for no reports", value)
		}
	}
	return s, nil
}

// standard looks up one of OpenSHMEM's variables, or else its older spelling.
func standard(name string) (spelling, value string) {
	if value = strings.TrimSpace(os.Getenv(name)); value != "" {
		return name, value
	}
	name = "SMA_" + strings.TrimPrefix(name, "SHMEM_")
	return name, strings.TrimSpace(os.Getenv(name))
}
