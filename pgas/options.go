package pgas

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/settings"
)

// An Option configures [Main] or [Init].
type Option func(*options)

type options struct {
	pes       int
	heapSize  int64
	observers []func(Event)
}

func newOptions(opts []Option) options {
	o := options{pes: 1, heapSize: settings.NoCap}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// PEs sets how many processes Main starts, from 1 to 4,096. The default is 1.
// Under a launcher, the launcher's count wins.
func PEs(n int) Option { return func(o *options) { o.pes = n } }

// HeapSize caps the total size of each PE's symmetric objects. By default only
// memory does. SHMEM_SYMMETRIC_SIZE overrides it, and PE 0's cap holds for all.
func HeapSize(bytes int64) Option {
	if bytes < 0 {
		panic(fmt.Sprintf("pgas: HeapSize(%d): negative size", bytes))
	}
	return func(o *options) { o.heapSize = bytes }
}

// Info identifies the library.
type Info struct {
	Name, Version                string
	StandardMajor, StandardMinor int // the version of OpenSHMEM that it covers
}

// About returns the library's name and version.
func About() Info {
	return Info{settings.Name, settings.Version, settings.StandardMajor, settings.StandardMinor}
}
