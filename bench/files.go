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

// reuse says whether each write overwrites the file or empties it first.
type reuse bool

const overwritten, emptied reuse = false, true

// writeFile times writes to one file in the page cache, with no Sync.
func writeFile(v view, each reuse) func(*fixture) loop {
	return func(f *fixture) loop {
		file, plain, err := namelessFile(f)
		if err != nil {
			f.Abort(err)
		}
		block := buffer(f, private, f.bytes/8, float64(f.me+1))
		file.SetView(0, v(f, len(block)))
		return loop{
			run: func(runs int) {
				for i := 0; i < runs && err == nil; i++ {
					if each == emptied {
						empty(f, plain)
					}
					_, err = file.At(0).Together().Write(block)
					f.Barrier()
				}
			},
			check: func() error {
				clear(block)
				_, readErr := file.At(0).Together().Read(block)
				return cmp.Or(err, readErr, file.Close(), plain.Close(), expect("the file", float64(f.me+1), block...))
			},
		}
	}
}

// namelessFile opens a new file twice and removes it. It lasts while it is open.
func namelessFile(f *fixture) (file *pario.File[float64], plain *os.File, err error) {
	name := filepath.Join(os.TempDir(), fmt.Sprint("goshmem-bench-", collective.BroadcastValue(f.world, os.Getpid(), 0)))
	if file, err = pario.OpenFile[float64](f.world, name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, nil, err
	}
	plain, err = os.OpenFile(name, os.O_WRONLY, 0)
	f.Barrier()
	if f.me == 0 {
		err = cmp.Or(err, os.Remove(name))
	}
	return file, plain, err
}

func empty(f *fixture, file *os.File) {
	if f.me == 0 {
		if err := file.Truncate(0); err != nil {
			f.Abort(err)
		}
	}
	f.Barrier()
}
