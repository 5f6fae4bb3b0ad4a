package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pario"
)

// A view says which elements of the file are a PE's, if each has n.
type view func(f *fixture, n int) pario.Layout

func contiguous(f *fixture, n int) pario.Layout { return pario.Strided(f.me*n, n, f.n*n) }

func interleaved(f *fixture, _ int) pario.Layout { return pario.Strided(f.me*8, 8, f.n*8) }

// writeFile times writes over one file in the page cache, with no Sync.
func writeFile(v view) func(*fixture) loop {
	return func(f *fixture) loop {
		name := filepath.Join(os.TempDir(), fmt.Sprint("goshmem-bench-", collective.BroadcastValue(f.world, os.Getpid(), 0)))
		file, err := pario.OpenFile[float64](f.world, name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil && f.me == 0 {
			err = os.Remove(name) // it lasts while it is open
		}
		if err != nil {
			f.Abort(err)
		}
		block := buffer(f, private, f.bytes/8, float64(f.me+1))
		file.SetView(0, v(f, len(block)))
		return loop{
			run: func(runs int) {
				for i := 0; i < runs && err == nil; i++ {
					_, err = file.At(0).Together().Write(block)
					f.Barrier()
				}
			},
			check: func() error {
				clear(block)
				_, readErr := file.At(0).Together().Read(block)
				return cmp.Or(err, readErr, file.Close(), expect("the file", float64(f.me+1), block...))
			},
		}
	}
}
