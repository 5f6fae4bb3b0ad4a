package shm

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// Most systems give shared memory no huge pages on a fault, and doing so would make one word cost
// 2 MiB. So a timer looks at how each large object fills, and has the kernel collapse its dense
// spans. A span is the aligned range that one huge page covers. Only spans that lie wholly
// in the object count, so freeing it splits no huge page.
//
// Collapsing a full span costs about as much as filling it did, and an empty one a tenth of that.
// So a fill in ascending order is met with huge pages ahead of it, as a file's reader is with readahead.
//
// The program need not stand still. The kernel locks and unmaps a span's pages before it copies them, so
// an access waits in its page fault. It refuses a span that has a page in other use, such as a pinned one.
// It takes the huge page from the NUMA node that has most of the span's pages.

const (
	spanSize = 2 << 20 // with pages of 4 KiB; larger ones need no help

	// HugeFrom is the size of the smallest object that gets huge pages. A smaller one would be
	// full by the first look, and a short job would not win back the cost.
	HugeFrom = 64 << 20

	// These count spans. A collapse interrupts the other cores, so each covers many.
	shortestFill = 4  // fewer dense ones in a row predict nothing
	mostAhead    = 64 // of a fill, and no more than it has covered
	batchSize    = 16 // dense ones to collapse before looking for a fill again

	// Looks that achieve nothing grow rarer.
	shortestPause = 2 * time.Millisecond
	longestPause  = time.Second
	pausePerSpan  = 500 * time.Microsecond // 50 times what it costs to examine one in vain
)

type spanState uint8

const (
	sparse spanState = iota
	wanted           // it is dense, or lies ahead of a fill
	huge
)

// Collapser moves one object to huge pages as it fills.
type Collapser struct {
	region *Region
	offset int // of the first span
	// mayTouch reports whether a page that the collapser touches first lands
	// on the NUMA node where the program's touch would have put it.
	mayTouch func() bool

	mu       sync.Mutex
	spans    []spanState // nil once stopped
	timer    *time.Timer
	pause    time.Duration
	resident int // bytes in the file at the last look
	examined int // spans in this look
	resume   int // the span after the last batch
}

// collapsing lets one collapser work at a time, so that a PE takes at most one more core.
var collapsing sync.Mutex

// StartCollapser starts to watch an object, which is shared if other processes fill it as
// much as this one. It returns nil if the object cannot have huge pages.
func (r *Region) StartCollapser(object alloc.Block, shared bool) *Collapser {
	c := r.newCollapser(object, func() bool { return host.TouchesOneNode(shared) })
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timer = time.AfterFunc(shortestPause, c.look)
	}
	return c
}

func (r *Region) newCollapser(object alloc.Block, mayTouch func() bool) *Collapser {
	if object.Size < HugeFrom || PageSize != 4<<10 || host.InterleavesMemory() {
		return nil
	}
	offset := alloc.RoundUp(object.Offset, spanSize)
	// Given less than a span, the kernel only checks that it could.
	if !collapse(r.Bytes[offset:][:PageSize], false) {
		return nil
	}
	return &Collapser{region: r, offset: offset, mayTouch: mayTouch, spans: make([]spanState, (object.End()-offset)/spanSize)}
}

// Stop must come before the object is released, or a collapse under way could fill it again.
func (c *Collapser) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spans = nil
	c.timer.Stop()
}

// look is the timer's function.
func (c *Collapser) look() {
	collapsing.Lock()
	defer collapsing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.spans, func(s spanState) bool { return s != huge }) {
		return
	}
	resident := c.region.file.Resident()
	settled := c.pause >= longestPause && resident == c.resident
	c.resident, c.examined = resident, 0
	switch {
	case settled:
		c.timer.Reset(longestPause - host.Now()%longestPause) // so that one wake-up serves all objects
		return
	case c.advance():
		c.pause = 0
	default:
		c.pause = max(min(c.pause+c.pause/8, longestPause), shortestPause, time.Duration(c.examined)*pausePerSpan)
	}
	c.timer.Reset(c.pause)
}

// advance does the most urgent work, and reports whether it achieved anything.
func (c *Collapser) advance() bool {
	ran := false
	for _, last := range c.markDense() {
		ran = c.runAhead(last+1) || ran
	}
	// Starting from 0 would try all pinned spans again before each batch.
	return ran || c.collapseWanted(c.resume, len(c.spans)) || c.collapseWanted(0, c.resume)
}

// markDense marks as wanted the sparse spans of which half is now resident, and returns them.
func (c *Collapser) markDense() (dense []int) {
	for i := 0; i < len(c.spans); i++ {
		if c.spans[i] != sparse {
			continue
		}
		start := c.region.offset + c.offset
		i = (c.region.file.nextData(start+i*spanSize) - start) / spanSize
		if i >= len(c.spans) || c.spans[i] != sparse {
			continue
		}
		c.examined++
		if host.Resident(c.memory(i, i+1)) >= spanSize/2 {
			c.spans[i] = wanted
			dense = append(dense, i)
		}
	}
	return dense
}

// runAhead collapses the sparse spans from one on, if a fill has just reached it.
func (c *Collapser) runAhead(from int) bool {
	to := from
	for to < len(c.spans) && c.spans[to] == sparse && to-from < mostAhead {
		to++
	}
	filled := 0
	for filled < from && c.spans[from-1-filled] != sparse && filled < mostAhead {
		filled++
	}
	to = min(to, from+filled)
	if to == from || filled < shortestFill || !c.mayTouch() {
		return false
	}
	for i := from; i < to; i++ {
		atomic.LoadUint32(mem.At[uint32](c.memory(i, i+1))) // the kernel refuses a span with no page
		c.spans[i] = wanted
	}
	// A fill that shares our core could overtake us, and then each span would be both faulted
	// in and copied. With one P, keeping it makes the fill wait. So do all other goroutines,
	// for as long as the kernel takes to find and zero mostAhead huge pages.
	c.collapse(from, to, runtime.GOMAXPROCS(0) == 1)
	return true
}

// collapseWanted collapses the first batch of wanted spans in a range that the kernel accepts.
func (c *Collapser) collapseWanted(from, end int) bool {
	size := max(batchSize, c.examined/64) // so that a batch costs more than the look before it
	for from < end {
		to := from
		for to < end && c.spans[to] == wanted && to-from < size {
			to++
		}
		if to > from && c.collapse(from, to, false) {
			c.resume = to
			return true
		}
		from = max(to, from+1)
	}
	return false
}

// collapse leaves all the spans wanted if any fails. Those that did not then cost little to try again.
func (c *Collapser) collapse(from, to int, keepP bool) bool {
	c.examined += to - from
	if !collapse(c.memory(from, to), keepP) {
		return false
	}
	for i := from; i < to; i++ {
		c.spans[i] = huge
	}
	return true
}

func (c *Collapser) memory(from, to int) []byte {
	return c.region.Bytes[c.offset+from*spanSize : c.offset+to*spanSize]
}
