package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
)

// StartPprof begins a CPU profile in dir. Stopping it writes a heap profile as well.
// With no dir, both do nothing.
func StartPprof(dir string, rank int) (stop func() error, err error) {
	if dir == "" {
		return func() error { return nil }, nil
	}
	create := func(kind string) (*os.File, error) {
		return os.Create(filepath.Join(dir, fmt.Sprintf("%s.%d.pprof", kind, rank)))
	}
	var cpu *os.File
	if err = os.MkdirAll(dir, 0o777); err == nil {
		cpu, err = create("cpu")
	}
	if err != nil {
		return nil, fmt.Errorf("PGAS_PPROF must name a folder that can be written: %w", err)
	}
	if err := pprof.StartCPUProfile(cpu); err != nil {
		return nil, errors.Join(fmt.Errorf("unset PGAS_PPROF where the program profiles itself: %w", err), cpu.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		runtime.GC() // the heap profile is as of the last collection
		heap, err := create("heap")
		if err == nil {
			err = errors.Join(pprof.WriteHeapProfile(heap), heap.Close())
		}
		return errors.Join(err, cpu.Close())
	}, nil
}
