package pario_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pario"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

var _ interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
} = (*pario.File[byte])(nil)

func withFile(t *testing.T, pes int, body func(t *testing.T, pe *pgas.PE, file *pario.File[int64])) {
	t.Helper()
	pgastest.Run(t, pes, func(t *testing.T, pe *pgas.PE) {
		file, err := pario.Create[int64](pe.World(), testkit.SharedDir(t, pe)+"/file")
		testkit.Must(t, err)
		body(t, pe, file)
		testkit.Must(t, errors.Join(file.Sync(), file.Close()))
		_, err = file.Write([]int64{1})
		testkit.Equal(t, "closed", errors.Is(err, fs.ErrClosed) && errors.Is(file.Close(), fs.ErrClosed), true)
	})
}

// moved returns a check of what an access returned.
func moved(t *testing.T, want int, wantErr error) func(int, error) {
	return func(n int, err error) {
		t.Helper()
		if n != want || !errors.Is(err, wantErr) {
			t.Fatalf("got %d, %v; want %d, %v", n, err, want, wantErr)
		}
	}
}

func TestOwnPointer(t *testing.T) {
	withFile(t, 2, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		me := int64(pe.Rank())
		file.SetView(0, pario.Strided(pe.Rank(), 1, 2))
		first, second := file.Own().Together().StartWrite([]int64{me, 2 + me}), file.Own().StartWrite([]int64{4 + me})
		pe.Barrier() // the program's collectives may run beside the file's
		moved(t, 1, nil)(second.Wait())
		<-first.Done()
		moved(t, 2, nil)(first.Wait())
		pe.Barrier()

		at, err := file.Seek(-2, io.SeekEnd)
		testkit.Equal(t, "Seek", []any{at, err}, []any{int64(1), nil})
		buf := make([]int64, 3)
		moved(t, 2, io.EOF)(file.Read(buf))
		testkit.Equal(t, "read", buf, []int64{2 + me, 4 + me, 0})
		at, _ = file.Seek(0, io.SeekCurrent)
		_, err = file.Seek(-1, io.SeekStart)
		testkit.Equal(t, "at the end, and no seek before the start", at == 3 && err != nil, true)
		moved(t, 3-pe.Rank(), io.ErrUnexpectedEOF)(file.At(me).Together().Read(buf)) // short on PE 1 alone
	})
}

func TestSharedPointerNeverOverlaps(t *testing.T) {
	withFile(t, 4, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		const records = 300
		for i := range records {
			moved(t, 3, nil)(file.Shared().Write(slices.Repeat([]int64{int64(pe.Rank()*records + i)}, 3)))
		}
		_, err := file.SeekShared(0, io.SeekStart)
		testkit.Must(t, err)
		var ids []int64
		for record := make([]int64, 3); ; ids = append(ids, record[0]) {
			if _, err := file.Shared().Read(record); errors.Is(err, io.EOF) {
				break
			}
			testkit.Equal(t, "a whole record", record[2], record[0])
		}
		ids = slices.Sorted(slices.Values(collective.Collect(pe.World(), nil, ids)))
		end, _ := file.SeekShared(0, io.SeekCurrent)
		testkit.Equal(t, "each read once", []int{len(ids), len(slices.Compact(ids)), int(end) / 3}, []int{4 * records, 4 * records, 4 * records})

		moves := int64(500000)
		if pe.Shared().Size() < pe.Size() { // each is then a round trip
			moves = 500
		}
		for range moves {
			file.ReserveShared(1)
		}
		further, _ := file.SeekShared(0, io.SeekCurrent)
		testkit.Equal(t, "moves of the pointer", further-end, 4*moves)
	})
}

func TestOrdered(t *testing.T) {
	withFile(t, 3, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		own := slices.Repeat([]int64{int64(pe.Rank())}, pe.Rank())
		request, early := file.Ordered().StartWrite(own), file.At(0).Together().StartRead(make([]int64, 3))
		moved(t, 3, nil)(early.Wait()) // it comes after the write
		moved(t, 1, nil)(file.Ordered().Write([]int64{int64(7 + pe.Rank())}))
		moved(t, len(own), nil)(request.Wait())
		_, err := file.SeekShared(0, io.SeekStart)
		testkit.Must(t, err)
		got := make([]int64, 2)
		moved(t, 2, nil)(file.Ordered().Read(got))
		testkit.Equal(t, "read", got, [][]int64{{1, 2}, {2, 7}, {8, 9}}[pe.Rank()])
	})
}

func TestEveryCombination(t *testing.T) {
	withFile(t, 3, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		me, round := int64(pe.Rank()), int64(0)
		for position, alone := range []pario.Access[int64]{file.At(2 * me), file.Own(), file.Shared(), file.Ordered()} {
			for _, access := range []pario.Access[int64]{alone, alone.Together()} {
				for _, calls := range [][2]func([]int64) (int, error){{access.Write, access.Read}, {
					func(buf []int64) (int, error) { return access.StartWrite(buf).Wait() },
					func(buf []int64) (int, error) { return access.StartRead(buf).Wait() },
				}} {
					round += 10
					var records [2][]int64 // written, and read
					records[0], records[1] = []int64{round + me, round + me}, make([]int64, 2)
					for i, call := range calls {
						_, ownErr := file.Seek(2*me, io.SeekStart)
						_, sharedErr := file.SeekShared(0, io.SeekStart)
						testkit.Must(t, errors.Join(ownErr, sharedErr))
						moved(t, 2, nil)(call(records[i]))
					}
					all := collective.Collect(pe.World(), nil, records[1])
					if isShared := position == 2; isShared { // first come, first served
						slices.Sort(all)
					}
					testkit.Equal(t, "what all read", all, []int64{round, round, round + 1, round + 1, round + 2, round + 2})
				}
			}
		}
	})
}

func TestFarOffsetsAndLongVectors(t *testing.T) {
	withFile(t, 2, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		const far, n = 5 << 30, 5000 // more pieces than one system call takes
		buf := make([]int64, 2*n)
		for i := range buf {
			buf[i] = int64(i)
		}
		moved(t, n, nil)(file.At(int64(pe.Rank() * n)).Memory(pario.Strided(1, 1, 2)).Write(buf))
		file.SetView(far, pario.Strided(pe.Rank(), 1, 2))
		moved(t, n, nil)(file.At(0).Together().Write(buf[:n]))
		size, _ := file.Size()
		testkit.Equal(t, "size", size, far+16*n)

		file.SetView(0, pario.Layout{})
		moved(t, 2, nil)(file.ReadAt(buf[:2], 2*n-1))
		moved(t, 2, nil)(file.ReadAt(buf[2:4], far/8+2*n-3))
		testkit.Equal(t, "read", buf[:4], []int64{2*n - 1, 0, n - 2, n - 1})
	})
}

func TestLongRunsTogether(t *testing.T) {
	withFile(t, 3, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		const n, gap, far = 11<<17 + 5, 3, 5 << 30 // members meet inside a page
		own, back := make([]int64, n), make([]int64, n+gap)
		previous, _ := testkit.Neighbours(pe)
		file.SetView(far+1, pario.Layout{})
		for round := range 2 { // a new range, and then one in the page cache
			value := func(rank, i int) int64 { return int64(round<<40 + rank<<32 + i + 1) }
			for i := range own {
				own[i] = value(pe.Rank(), i)
			}
			moved(t, n, nil)(file.At(int64(pe.Rank()*(gap+n) + gap)).Together().Write(own))
			moved(t, gap+n, nil)(file.ReadAt(back, int64(previous*(gap+n))))
			for i := range own {
				own[i] = value(previous, i)
			}
			testkit.Equal(t, "the gap", back[:gap], make([]int64, gap))
			testkit.Equal(t, "the neighbour's run is whole", slices.Equal(back[gap:], own), true)
			size, _ := file.Size()
			testkit.Equal(t, "size", size, far+1+8*3*(gap+n))
		}
	})
}

func TestExtraMemoryIsTheCycleBuffer(t *testing.T) {
	withFile(t, 2, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		const cycle = 64 << 10
		privateLimit := uint64(4 * cycle)
		if pe.Shared().Size() < pe.Size() {
			privateLimit += 2 << 20 // for packets
		}
		file.SetCycleSize(cycle)
		file.SetView(0, pario.Strided(8*pe.Rank(), 8, 16))
		before, buf := collective.ReduceValue(pe.World(), collective.Min, testkit.SharedMemory()), make([]int64, 1<<20)
		for _, n := range []int{len(buf) / 10, len(buf)} {
			var start, end runtime.MemStats
			runtime.ReadMemStats(&start)
			moved(t, n, nil)(file.At(0).Together().Write(buf[:n]))
			runtime.ReadMemStats(&end)
			if shared, private := testkit.SharedMemory()-before, end.TotalAlloc-start.TotalAlloc; shared > 2*3*cycle && testkit.Tuned || private > privateLimit {
				t.Fatalf("%d elements took %d bytes of shared memory and %d of private", n, shared, private)
			}
		}
	})
}

func TestOneMembersFailureIsEveryonesError(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		world, dir := pe.World(), testkit.SharedDir(t, pe)
		_, err := pario.Open[byte](world, dir+"/absent")
		testkit.Fails(t, err, fs.ErrNotExist, "absent")
		t.Chdir([]string{dir, dir, t.TempDir()}[pe.Rank()])
		_, err = pario.Create[byte](world, "relative")
		testkit.Fails(t, err, fs.ErrNotExist, "PE 2")
		_, err = os.Stat("relative")
		testkit.Fails(t, err, fs.ErrNotExist)

		// A limit on one PE's file size stands in for a disk that fills.
		name := dir + "/kept"
		if pe.Rank() == 0 {
			testkit.Must(t, os.WriteFile(name, []byte("old"), 0o640))
		}
		file, err := pario.Replace[byte](world, name)
		testkit.Must(t, err)
		var limit syscall.Rlimit
		testkit.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		if pe.Rank() == 1 {
			testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 750, Max: limit.Max})) // in its domain with 2 aggregators or 3
		}
		file.SetCycleSize(100)
		file.SetView(0, pario.Strided(pe.Rank(), 1, 3))
		n, err := file.At(0).Together().Write(make([]byte, 1000))
		testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		testkit.Fails(t, err, syscall.EFBIG, "PE 1", "write")
		testkit.Equal(t, "elements written", n, 250)
		testkit.Fails(t, file.Commit(), syscall.EFBIG)
		onlyFile(t, dir, name, "old")
	})
}

func onlyFile(t *testing.T, dir, name, want string) {
	t.Helper()
	text, _ := os.ReadFile(name)
	drafts, _ := fs.Glob(os.DirFS(dir), ".*")
	testkit.Equal(t, "contents, and drafts", []any{string(text), len(drafts)}, []any{want, 0})
}

func TestReplace(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		name, link := dir+"/file", dir+"/link"
		if pe.Rank() == 0 {
			testkit.Must(t, errors.Join(os.WriteFile(name, []byte("the old one"), 0o600), os.Chmod(name, 0o640), os.Symlink("file", link),
				os.WriteFile(dir+"/.file.draft-ABANDONED234", nil, 0o600)))
		}
		var files [2]*pario.File[byte] // the second must not take the first for abandoned
		for i := range files {
			var err error
			files[i], err = pario.Replace[byte](pe.World(), link)
			testkit.Must(t, err)
			moved(t, 1, nil)(files[i].Ordered().Write([]byte{"abcd"[2*i+pe.Rank()]}))
		}
		testkit.Must(t, files[1].Close())
		text, _ := os.ReadFile(name)
		testkit.Equal(t, "before Commit", string(text), "the old one")
		testkit.Must(t, files[0].Commit())
		onlyFile(t, dir, name, "ab")
		info, _ := os.Stat(link)
		testkit.Equal(t, "permissions", info.Mode(), 0o640)
	})
}

func TestMisuse(t *testing.T) {
	withFile(t, 1, func(t *testing.T, _ *pgas.PE, file *pario.File[int64]) {
		testkit.Panics(t, func() { pario.Strided(0, 3, 2) }, "Strided(0, 3, 2)")
		testkit.Panics(t, func() { pario.Block([]int{4}, []int{2}, []int{3}) }, "shape [4]")
		testkit.Panics(t, func() { file.At(-1) }, "At(-1)")
		testkit.Panics(t, func() { file.SetView(1<<62, pario.Layout{}) }, "beyond any file")
		testkit.Panics(t, func() { file.SetCycleSize(0) }, "SetCycleSize(0)")
		testkit.Panics(t, func() { _ = file.Commit() }, "Replace")
		file.SetView(0, pario.Block([]int{4}, []int{2}, []int{0}))
		testkit.Panics(t, func() { _, _ = file.Write([]int64{1}) }, "empty view")
	})
}

// The old end of the file lies inside a page that the rewrite covers, and the file
// grows only after that page is written.
func TestRewritingATruncatedFileLonger(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		const half, more = 16 << 20, 4096
		name := testkit.SharedDir(t, pe) + "/file"
		fill := func(flag, n int, value byte) {
			file, err := pario.OpenFile[byte](pe.World(), name, flag, 0o600)
			testkit.Must(t, err)
			moved(t, n, nil)(file.At(int64(pe.Rank() * half)).Together().Write(bytes.Repeat([]byte{value}, n)))
			testkit.Must(t, file.Close())
		}
		fill(os.O_RDWR|os.O_CREATE, half, 1)
		if pe.Rank() == 0 {
			testkit.Must(t, os.Truncate(name, 2*half-100))
		}
		fill(os.O_RDWR, half+pe.Rank()*more, 2)
		data, err := os.ReadFile(name)
		testkit.Must(t, err)
		testkit.Equal(t, "bytes of the second write", bytes.Count(data, []byte{2}), 2*half+more)
	})
}
