package pario_test

import (
	"io"
	"math"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
)

func create(t *testing.T, pe *pgas.PE) *pario.File[byte] {
	t.Helper()
	file, err := pario.Create[byte](pe.World(), "file")
	testkit.Must(t, err)
	return file
}

func TestCollectiveCallsKeepTheirOrder(t *testing.T) {
	inSharedDir(t, 2, func(t *testing.T, pe *pgas.PE) {
		file, got := create(t, pe), make([]byte, 4)
		if pe.Rank() == 1 {
			pe.Barrier() // so PE 0 starts both before either can run
		}
		file.Ordered().StartWrite([]byte("HEAD"))
		file.Shared().Together().StartWrite([]byte("body"))
		if pe.Rank() == 0 {
			pe.Barrier()
		}
		_, err := file.SeekShared(0, io.SeekCurrent)
		testkit.Must(t, err)

		file.At(int64(16 + 4*pe.Rank())).Together().StartWrite([]byte("tail"))
		moved(t, 4, nil)(file.Shared().Together().Read(got))
		testkit.Equal(t, "read", string(got), "tail")
		testkit.Must(t, file.Close())
		onlyFile(t, ".", "file", "HEADHEADbodybodytailtail")
	})
}

func TestCloseReportsWritesThatNobodyWaitedFor(t *testing.T) {
	inSharedDir(t, 2, func(t *testing.T, pe *pgas.PE) {
		file := create(t, pe)
		moved(t, 0, syscall.EFBIG)(file.At(math.MaxInt64).StartWrite([]byte{1}).Wait())
		testkit.Must(t, file.Close())

		file = create(t, pe)
		file.At(math.MaxInt64 * int64(pe.Rank())).StartWrite([]byte{1})
		testkit.Fails(t, file.Close(), syscall.EFBIG, "PE 1")
	})
}

func TestCloseAndFinalizeAfterRecover(t *testing.T) {
	inSharedDir(t, 2, func(t *testing.T, pe *pgas.PE) {
		file := create(t, pe)
		inner, err := pgas.Init()
		testkit.Must(t, err)
		func() {
			defer func() {
				_ = recover()
				start := time.Now()
				testkit.Must(t, file.Close())
				if pe.Rank() == 0 || time.Since(start) < time.Second { // for longer, Close does not hold up a panic
					onlyFile(t, ".", "file", "01")
				}
				testkit.Must(t, inner.Finalize())
				onlyFile(t, ".", "file", "01")
			}()
			file.Ordered().StartWrite([]byte{'0' + byte(pe.Rank())})
			if pe.Rank() == 1 {
				panic("recovered")
			}
		}()
	})
}
