//go:build !pgasportable

package shm

import (
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hugeRegion returns an empty region, or skips the test if the system has no huge page for one.
func hugeRegion(t *testing.T, size int) *Region {
	file, err := CreateFile()
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	must(t, file.Grow(Align+size))
	r, err := file.Map(Align, size)
	must(t, err)
	t.Cleanup(r.Unmap)
	r.Bytes[0] = 1
	// An emulator may accept the advice and do nothing.
	if !collapse(r.Bytes[:spanSize], false) || file.Resident() < spanSize || r.newCollapser(alloc.Block{Size: size}, nil) == nil {
		t.Skip("this system gives shared memory no huge pages")
	}
	r.Release(alloc.Block{Size: size})
	return r
}

// idleCollapser returns one that works only when the test tells it to.
func idleCollapser(t *testing.T, size int, mayTouch bool) *Collapser {
	return hugeRegion(t, size).newCollapser(alloc.Block{Size: size}, func() bool { return mayTouch })
}

func touch(memory []byte, step int) {
	for i := 0; i < len(memory); i += step {
		memory[i] = 1
	}
}

// settle looks until only so many spans remain wanted. The kernel may refuse one for a moment.
func (c *Collapser) settle(remaining int) {
	for deadline := time.Now().Add(10 * time.Second); c.advance() || c.count(wanted) > remaining && time.Now().Before(deadline); {
		runtime.Gosched()
	}
}

func (c *Collapser) count(state spanState) int {
	return len(slices.DeleteFunc(slices.Clone(c.spans), func(s spanState) bool { return s != state }))
}

func (c *Collapser) expect(t *testing.T, what string, hugeSpans, bytes int) {
	t.Helper()
	if got := c.region.file.Resident(); c.count(huge) != hugeSpans || got != bytes {
		t.Fatalf("%s: %d huge spans and %d bytes in use, want %d and %d", what, c.count(huge), got, hugeSpans, bytes)
	}
}

func TestScatteredWordsStayOnSmallPages(t *testing.T) {
	const size, words = 4 << 30, 256
	c := idleCollapser(t, size, true)
	touch(c.region.Bytes, size/words)
	c.settle(0)
	c.expect(t, "scattered words", 0, words*PageSize)
}

func TestSpanBecomesHugeWhenHalfIsTouched(t *testing.T) {
	c := idleCollapser(t, HugeFrom, true)
	span := c.memory(5, 6)
	touch(span[2*PageSize:], 2*PageSize)
	c.settle(0)
	c.expect(t, "a page short of half", 0, spanSize/2-PageSize)
	span[0] = 1
	c.settle(0)
	c.expect(t, "half", 1, spanSize)
}

func TestRunningAheadOfAFillIsBounded(t *testing.T) {
	c := idleCollapser(t, 1<<30, true)
	for _, step := range []struct{ filled, huge int }{{3, 3}, {4, 8}, {8, 8}, {9, 18}, {19, 38}, {39, 78}, {79, 79 + mostAhead}} {
		touch(c.memory(0, step.filled), PageSize)
		c.settle(0)
		c.expect(t, "a fill", step.huge, step.huge*spanSize)
	}
}

func TestNothingIsTouchedFirstWhereThatWouldChooseItsNode(t *testing.T) {
	c := idleCollapser(t, HugeFrom, false)
	touch(c.memory(0, 6), PageSize)
	c.settle(0)
	c.expect(t, "a fill", 6, 6*spanSize)
}

func TestCollapserKeepsWithinItsObject(t *testing.T) {
	r, object := hugeRegion(t, 2*HugeFrom), alloc.Block{Offset: spanSize - PageSize, Size: HugeFrom + 2*PageSize}
	c := r.newCollapser(object, func() bool { return true })
	touch(r.Bytes[object.Offset:object.End()][:HugeFrom*3/4], PageSize)
	c.settle(0)
	c.expect(t, "a fill that nears the end", HugeFrom/spanSize, HugeFrom+PageSize)
}

// A pipe holds on to the pages that vmsplice gives it, as a network card does to those it has pinned.
func TestPinnedPageStaysInPlace(t *testing.T) {
	c := idleCollapser(t, HugeFrom, false)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer func() { _, _ = reader.Close(), writer.Close() }()
	pinned := c.memory(0, 1)
	touch(pinned, PageSize)
	touch(c.memory(2, 3), PageSize)
	first := unix.Iovec{Base: &pinned[0]}
	first.SetLen(1)
	_, err = unix.Vmsplice(int(writer.Fd()), []unix.Iovec{first}, 0)
	must(t, err)
	c.settle(1)
	c.expect(t, "with one span pinned", 1, 2*spanSize)

	pinned[0] = 7
	seen := make([]byte, 1)
	_, err = reader.Read(seen)
	must(t, err)
	if seen[0] != 7 {
		t.Errorf("the pinned page holds %d, and the mapped one 7", seen[0])
	}
	c.settle(0)
	c.expect(t, "once it is free", 2, 2*spanSize)
}

// The kernel refuses an empty span as it does a pinned one.
func TestRefusedSpansAreNotTriedBeforeEachBatch(t *testing.T) {
	const refused, batches = 100, 4
	c := idleCollapser(t, 1<<30, false)
	for i := range refused {
		c.spans[i] = wanted
	}
	for batch := range batches {
		touch(c.memory(refused+1+2*batch, refused+2+2*batch), PageSize)
	}
	for batch := range batches {
		if !c.advance() || c.spans[refused+1+2*batch] != huge { // a span that it passes over takes a second lap
			t.Skip("the kernel has no huge page just now")
		}
	}
	if c.examined >= 2*refused {
		t.Errorf("%d batches took %d attempts, beside %d spans that are refused", batches, c.examined, refused)
	}
}

func TestCollapseLosesNoUpdate(t *testing.T) {
	const spans = 8
	c := idleCollapser(t, HugeFrom, true)
	peer, err := c.region.file.Map(Align, HugeFrom)
	must(t, err)
	defer peer.Unmap()
	var done atomic.Bool
	var adding sync.WaitGroup
	rounds := uint32(0)
	touch(c.memory(0, spans), PageSize)
	adding.Go(func() {
		for ; !done.Load(); rounds++ {
			for at := 4; at < spans*spanSize; at += PageSize {
				atomic.AddUint32(mem.At[uint32](peer.Bytes[at:]), 1)
			}
		}
	})
	c.settle(0)
	done.Store(true)
	adding.Wait()
	c.expect(t, "under updates", 2*spans, 2*spans*spanSize)
	for at := 4; at < spans*spanSize; at += PageSize {
		if got := *mem.At[uint32](c.region.Bytes[at:]); got != rounds {
			t.Fatalf("the word at %d is %d after %d additions", at, got, rounds)
		}
	}
}

func TestStoppedCollapserLeavesReleasedMemoryAlone(t *testing.T) {
	const filled = 4 * spanSize
	r, object := hugeRegion(t, HugeFrom), alloc.Block{Size: HugeFrom}
	touch(r.Bytes[:filled], PageSize)
	c, released := r.newCollapser(object, nil), make(chan struct{})
	c.timer = time.NewTimer(time.Hour)
	c.mayTouch = func() bool { // it is about to run ahead
		go func() {
			c.Stop()
			r.Release(object)
			close(released)
		}()
		select {
		case <-released:
			t.Error("Stop did not wait for the look")
		case <-time.After(20 * time.Millisecond):
		}
		return true
	}
	c.look()
	<-released
	c.look() // as if the timer had already fired
	c.expect(t, "released", 0, 0)
}

func TestLooksAtASparseObjectCease(t *testing.T) {
	c := idleCollapser(t, HugeFrom, true)
	c.timer = time.NewTimer(time.Hour)
	touch(c.region.Bytes, spanSize)
	for range 100 {
		c.look()
	}
	if c.pause != longestPause || c.examined != 0 {
		t.Errorf("it still examines %d spans every %v", c.examined, c.pause)
	}
	touch(c.memory(1, 2), PageSize)
	c.look()
	if c.spans[1] == sparse {
		t.Error("it missed a late fill")
	}
}

// Otherwise a stuck job would seem to be at work.
func TestLookIsNoGoroutineOfTheProgram(t *testing.T) {
	c := idleCollapser(t, HugeFrom, true)
	touch(c.memory(0, shortestFill), PageSize)
	before, during := diag.TakeCensus().All, make(chan int)
	c.mayTouch = func() bool {
		during <- diag.TakeCensus().All
		return false
	}
	c.mu.Lock()
	c.timer = time.AfterFunc(0, c.look)
	c.mu.Unlock()
	defer c.Stop()
	if got := <-during; got > before {
		t.Errorf("the program has %d goroutines, and had %d", got, before)
	}
}
