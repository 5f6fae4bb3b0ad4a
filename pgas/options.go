package pgas

import (
	"fmt"
	"time"

	"github.com/goshmem/goshmem/internal/config"
)

// An Option configures [Main] or [Init].
type Option func(*options)

type options struct {
	pes       int
	counted   bool            // by PEs
	settings  config.Settings // the environment overrides these
	observers []func(Event)
}

func newOptions(opts []Option) options {
	o := options{pes: 1, settings: config.Defaults()}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// PEs sets how many processes Main starts, from 1 to 4,096. The default is 1.
// Under a launcher, the launcher's count wins. For nodes that join by address it
// is the whole job's count, and the default is one for each node.
func PEs(n int) Option { return func(o *options) { o.pes, o.counted = n, true } }

// HeapSize caps the total size of each PE's symmetric objects. By default only
// memory does. SHMEM_SYMMETRIC_SIZE overrides it, and PE 0's cap holds for all.
func HeapSize(bytes int64) Option {
	if bytes < 0 {
		panic(fmt.Sprintf("pgas: HeapSize(%d): negative size", bytes))
	}
	return func(o *options) { o.settings.HeapSize = bytes }
}

// Grace sets how long the PEs may run on after the supervisor gets SIGTERM, SIGINT
// or SIGHUP, as to write a checkpoint. The default is a second. PGAS_GRACE
// overrides it, and PE 0's holds for all. Under mpirun or srun, the launcher decides.
func Grace(d time.Duration) Option {
	if d < 0 {
		panic(fmt.Sprintf("pgas: Grace(%v): negative duration", d))
	}
	return func(o *options) { o.settings.Grace = d }
}

// Stall sets how long all PEs must be blocked before the stall report. The default
// is 10 seconds, and 0 turns the report off, which suits a service that waits for
// work. PGAS_STALL overrides it, and PE 0's holds for all. The report never comes
// sooner than 10 ms plus 6 ms for each PE.
func Stall(d time.Duration) Option {
	if d < 0 {
		panic(fmt.Sprintf("pgas: Stall(%v): negative duration", d))
	}
	return func(o *options) { o.settings.Stall = d }
}

// Simulate makes one machine behave as several nodes, with PE r on node r mod nodes.
// The network between them delays and reorders all that the memory model allows, so a
// missing Fence or Quiet shows up. With more nodes than PEs each PE has its own, and 0
// or 1 is no simulation. PGAS_SIMULATE overrides it, and PE 0's holds for all. A job on
// several hosts ignores it, and so does an Init after the process's first.
func Simulate(nodes int) Option {
	if nodes < 0 {
		panic(fmt.Sprintf("pgas: Simulate(%d): negative number of nodes", nodes))
	}
	return func(o *options) { o.settings.Simulate = nodes }
}
