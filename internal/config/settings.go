// Package config reads the environment variables that users may set.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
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

// Banner is the line that names the library and both versions.
var Banner = fmt.Sprintf("%s %s (OpenSHMEM %d.%d)", Name, Version, StandardMajor, StandardMinor)

// The variables that pgasrun's options set.
const (
	HeapSizeVar = "SHMEM_SYMMETRIC_SIZE"
	ProfileVar  = "PGAS_PROFILE"
	GraceVar    = "PGAS_GRACE"
	SimulateVar = "PGAS_SIMULATE"
)

// The variables that say how to reach other hosts.
const (
	SSHVar         = "PGAS_SSH"
	HostTimeoutVar = "PGAS_HOST_TIMEOUT"
	EncryptVar     = "PGAS_ENCRYPT"
)

// MinHostTimeout keeps heartbeats from becoming a load.
const MinHostTimeout = 100 * time.Millisecond

// The variables that shape a simulation.
const (
	SeedVar          = "PGAS_SEED"
	SimulateBlockVar = "PGAS_SIMULATE_BLOCK"
)

// LibpmixVar names the PMIx client library.
const LibpmixVar = "PGAS_LIBPMIX"

// MixedBuildsVar lifts the rule that all PEs run one build of a program.
const MixedBuildsVar = "PGAS_MIXED_BUILDS"

// Help lists every setting.
const Help = `  SHMEM_SYMMETRIC_SIZE  cap on each PE's heap, as in 512m, 1.5g or 1e9 (default: none)
  SHMEM_VERSION         any value: print the version at start-up
  SHMEM_INFO            any value: print this list at start-up
  SHMEM_DEBUG           any value: log start-up and every allocation
  PGAS_STALL            report when all PEs have been blocked this long (default 10s; 0 is off)
  PGAS_GRACE            how long PEs may run on after SIGTERM, SIGINT or SIGHUP (default 1s)
  PGAS_SIMULATE         behave as this many nodes, on a network that delays and reorders all it may
  PGAS_SIMULATE_BLOCK   how many consecutive PEs a simulated node gets at a time (default 1)
  PGAS_SEED             the simulation's seed (default: random, and printed if the job fails)
  PGAS_LIBFABRIC        the path of libfabric, for a job on several hosts (default libfabric.so.1)
  PGAS_LIBPMIX          the path of libpmix, for a launcher that speaks PMIx (default libpmix.so.2)
  PGAS_SSH              the command that logs in to a host (default ssh -T -o BatchMode=yes)
  PGAS_HOST_TIMEOUT     how long a host may be silent before the job ends (default 60s)
  PGAS_JOIN             host:port of node 0, by which hosts that start by themselves form a job
  PGAS_NODES            how many nodes join there
  PGAS_NODE             which of them this is, from 0 (default: JOB_COMPLETION_INDEX)
  PGAS_SECRET           the same random text on all of them, of 16 bytes or more
  PGAS_JOIN_TIMEOUT     how long a node waits for the others (default 10m)
  PGAS_ENCRYPT          0: do not encrypt the traffic between hosts, on a network that you trust
  PGAS_MIXED_BUILDS     1: let PEs run differing builds of one program
  PGAS_TRACE            write a Chrome trace of the job's blocking calls to this file
  PGAS_TRACE_MIN        leave shorter calls and regions out of the trace (default 10us; 0 keeps all)
  PGAS_PROFILE          any value: end with a table of where the time went
  PGAS_PPROF            write each PE's CPU and heap profiles into this directory
  GOMAXPROCS            threads of Go code in each PE (default: the cores, divided among the PEs)
The four SHMEM_ settings may also be spelled SMA_.
`

// NoCap is the HeapSize of a heap that only memory limits.
const NoCap = -1

// Settings holds the values of the variables in Help.
type Settings struct {
	HeapSize                      int64
	Version, Info, Debug, Profile bool
	Plain, MixedBuilds            bool // Plain is PGAS_ENCRYPT=0
	Stall, Grace, HostTimeout     time.Duration
	TraceMin                      time.Duration
	Trace, Pprof, Libfabric, SSH  string
	Libpmix                       string
	Simulate                      int // nodes, or 0
	SimulateBlock                 int // PEs; 0 counts as 1
	Seed                          uint64
}

// Defaults returns the settings of an empty environment.
func Defaults() Settings {
	return Settings{
		HeapSize: NoCap, Stall: 10 * time.Second, Grace: time.Second, HostTimeout: time.Minute,
		TraceMin: 10 * time.Microsecond, Seed: uint64(rand.Uint32()),
	}
}

// Read parses the environment. An empty variable counts as unset.
func Read() (Settings, error) { return ReadOver(Defaults()) }

// ReadOver is Read for a program whose options have changed the defaults.
func ReadOver(s Settings) (Settings, error) {
	isSet := func(name string) bool {
		_, value := standard(name)
		return value != ""
	}
	s.Version, s.Info, s.Debug = isSet("SHMEM_VERSION"), isSet("SHMEM_INFO"), isSet("SHMEM_DEBUG")
	s.Profile, s.Trace, s.Pprof = os.Getenv(ProfileVar) != "", os.Getenv("PGAS_TRACE"), os.Getenv("PGAS_PPROF")
	if name, value := standard(HeapSizeVar); value != "" {
		size, err := ParseSize(value)
		if err != nil {
			return s, fmt.Errorf("%s=%q is %w", name, value, err)
		}
		s.HeapSize = size
	}
	s.Libfabric, s.SSH = os.Getenv("PGAS_LIBFABRIC"), trimmed(SSHVar)
	s.Libpmix = os.Getenv(LibpmixVar)
	encrypt := !s.Plain
	err := cmp.Or(
		readSwitch(&encrypt, EncryptVar), readSwitch(&s.MixedBuilds, MixedBuildsVar),
		readDuration(&s.Stall, "PGAS_STALL", "30s or 500ms, or 0 for no reports"),
		readDuration(&s.Grace, GraceVar, "30s or 500ms, or 0 for no wait"),
		readDuration(&s.TraceMin, "PGAS_TRACE_MIN", "50us or 1ms, or 0 for every call"),
		s.readHostTimeout(), s.readSimulation())
	s.Plain = !encrypt
	return s, err
}

func (s *Settings) readHostTimeout() error {
	if readDuration(&s.HostTimeout, HostTimeoutVar, "") != nil || s.HostTimeout < MinHostTimeout {
		return fmt.Errorf("%s=%q is not a duration of %v or more: write one as in 30s", HostTimeoutVar, os.Getenv(HostTimeoutVar), MinHostTimeout)
	}
	return nil
}

func (s *Settings) readSimulation() (err error) {
	if value := trimmed(SimulateVar); value != "" {
		s.Simulate, err = ParseNodes(value)
		if err != nil {
			return fmt.Errorf("%s=%q is %w", SimulateVar, value, err)
		}
	}
	if value := trimmed(SimulateBlockVar); value != "" {
		s.SimulateBlock, err = strconv.Atoi(value)
		if err != nil || s.SimulateBlock < 1 {
			return fmt.Errorf("%s=%q is not a number of PEs: write a whole number from 1 up", SimulateBlockVar, value)
		}
	}
	if value := trimmed(SeedVar); value != "" {
		s.Seed, err = strconv.ParseUint(value, 10, 64)
		if err != nil {
			return fmt.Errorf("%s=%q is not a seed: write a whole number from 0 up, as a failed job prints it", SeedVar, value)
		}
	}
	return nil
}

// ParseNodes reads a number of simulated nodes.
func ParseNodes(text string) (int, error) {
	nodes, err := strconv.Atoi(text)
	if err != nil || nodes < 0 {
		return 0, errors.New("not a number of nodes: write one as in 2, or 0 for no simulation")
	}
	return nodes, nil
}

func readSwitch(into *bool, name string) error {
	switch value := trimmed(name); strings.ToLower(value) {
	case "":
	case "1", "true", "yes", "on":
		*into = true
	case "0", "false", "no", "off":
		*into = false
	default:
		return fmt.Errorf("%s=%q is neither on nor off: write 1 or 0", name, value)
	}
	return nil
}

func readDuration(into *time.Duration, name, examples string) error {
	value := trimmed(name)
	if value == "" {
		return nil
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return fmt.Errorf("%s=%q is not a duration: write one as in %s", name, value, examples)
	}
	*into = d
	return nil
}

// standard looks up one of OpenSHMEM's variables, or else its older spelling.
func standard(name string) (spelling, value string) {
	if value := trimmed(name); value != "" {
		return name, value
	}
	name = "SMA_" + strings.TrimPrefix(name, "SHMEM_")
	return name, trimmed(name)
}
