package pario_test

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
)

// The file grows by a byte at a time, so each PE's view ends inside an element in turn.
func TestReadLeavesTheBufferBeyondItsCount(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		const element, untouched = 0x01010101, -7
		name := testkit.SharedDir(t, pe) + "/file"
		file, err := pario.Create[int32](pe.World(), name)
		testkit.Must(t, err)
		for size := range 2*4*pe.Size() + 4 {
			if pe.Rank() == 0 {
				testkit.Must(t, os.WriteFile(name, bytes.Repeat([]byte{1}, size), 0o666))
			}
			pe.Barrier()
			check := func(access pario.Access[int32], count int, wantErr error) {
				t.Helper()
				buf := slices.Repeat([]int32{untouched}, 10)
				moved(t, count, wantErr)(access.Read(buf))
				testkit.Equal(t, "the buffer", buf, append(slices.Repeat([]int32{element}, count), slices.Repeat([]int32{untouched}, 10-count)...))
			}
			for _, stride := range []int{1, 3} {
				first := pe.Rank() % stride
				count := (size/4 - first + stride - 1) / stride
				file.SetView(0, pario.Strided(first, 1, stride))
				check(file.At(0).Together(), count, io.ErrUnexpectedEOF)
				check(file.At(0), count, io.EOF)
				check(file.Own().Together(), count, io.ErrUnexpectedEOF)
				check(file.Own(), 0, io.EOF)
			}
			pe.Barrier()
		}
		if pe.Rank() == 0 {
			testkit.Must(t, os.Truncate(name, 6))
		}
		pe.Barrier()
		file.SetView(0, pario.Strided(0, 1, 1))
		buf := []int32{untouched, untouched}
		moved(t, 1, io.ErrUnexpectedEOF)(file.At(0).Together().Read(buf))
		testkit.Equal(t, "the buffer, after the file was cut", buf, []int32{element, untouched})
		testkit.Must(t, file.Close())
	}, 1, 3)
}
