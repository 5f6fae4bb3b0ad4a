package job

import (
	"fmt"
	"sync"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/mem"
)

// Arena is the library's own shared memory on one PE: team flags, lock queue
// nodes, staging buffers and message rings. Unlike the heap it is not symmetric, so
// a PE allocates here on its own and tells its peers the global offset. Free memory
// is always zero.
//
// The PEs' arenas are interleaved in stripes, and a block takes the narrowest
// stripe that it fits. Peers' blocks for one purpose thus lie close together and
// share page tables. With separate arenas, each peer would cost a reader 8 KiB of them.
type Arena struct {
	job *Job

	mu    sync.Mutex
	pools [3]pool // by stripe width
	inUse int

	withdrawals sync.WaitGroup // of freed blocks that a card may still reach
}

// pool is a range of the mapping that is divided among the PEs in stripes of one width.
// It is made of rows, each with one stripe for every PE.
type pool struct {
	alloc.Block
	stripe int

	free *alloc.Allocator // over this PE's stripes in the open rows
	rows int              // how many are open
	high int              // nothing past this global offset was ever handed out
}

const (
	narrowStripe = 16 << 10
	wideStripe   = 256 << 10 // holds a collective's staging buffer
)

// newArena lays the arenas out behind the heaps.
func newArena(j *Job) *Arena {
	size := j.Area.ArenaSize
	narrow, wide := size/64, size/8 // whole stripes, since shm.Align divides size
	rest := size - narrow - wide

	a, end := &Arena{job: j}, j.Size*j.Stride
	for i, p := range [...]struct{ share, stripe int }{{narrow, narrowStripe}, {wide, wideStripe}, {rest, rest}} {
		a.pools[i] = pool{Block: alloc.Block{Offset: end, Size: j.Size * p.share}, stripe: p.stripe, free: alloc.New(0)}
		end = a.pools[i].End()
	}
	return a
}

// Alloc returns zeroed memory. The block's Offset is a global offset, and never 0.
func (a *Arena) Alloc(size int) (alloc.Block, error) {
	a.collectRemoteFrees()
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range a.pools {
		block, ok := a.allocIn(&a.pools[i], size)
		if ok {
			a.inUse += block.Size
			a.job.Offer(block)
			return block, nil
		}
	}
	return alloc.Block{}, fmt.Errorf("the library's own %s on this PE have no room for %d more: free teams and close files, or raise `ulimit -v`",
		config.FormatSize(a.job.Area.ArenaSize), size)
}

func (a *Arena) allocIn(p *pool, size int) (block alloc.Block, ok bool) {
	if size > p.stripe {
		return block, false
	}
	block, ok = p.free.Alloc(size, 1)
	if next := a.ownStripe(p, p.rows); !ok && next.End() <= p.End() {
		p.free.Free(next)
		p.rows++
		block, ok = p.free.Alloc(size, 1)
	}
	p.high = max(p.high, block.End())
	return block, ok
}

func (a *Arena) ownStripe(p *pool, row int) alloc.Block {
	return alloc.Block{Offset: p.Offset + (row*a.job.Size+a.job.Rank)*p.stripe, Size: p.stripe}
}

func (a *Arena) poolOf(offset int) *pool {
	i := 0
	for offset >= a.pools[i].End() {
		i++
	}
	return &a.pools[i]
}

// Owner returns the PE whose arena holds a global offset.
func (a *Arena) Owner(offset int) int {
	p := a.poolOf(offset)
	return (offset - p.Offset) / p.stripe % a.job.Size
}

// Free gives back a block that no PE uses any more. It may be a peer's, who then
// reclaims it at its next Alloc. The zero Block is ignored. It never waits for another PE.
func (a *Arena) Free(block alloc.Block) {
	if block.Size == 0 {
		return
	}
	switch owner := a.Owner(block.Offset); {
	case owner != a.job.Rank:
		a.freeRemote(block, owner)
	case a.job.RMA.MayPin(block):
		a.withdrawals.Go(func() {
			a.job.Withdraw(block)
			a.reclaim(block)
		})
	default:
		a.reclaim(block)
	}
}

// Settle blocks until what this PE has freed needs no more answers from its peers.
func (a *Arena) Settle() { a.withdrawals.Wait() }

func (a *Arena) reclaim(block alloc.Block) {
	a.job.Segments.Zero(block)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.poolOf(block.Offset).free.Free(block)
	a.inUse -= block.Size
}

// remoteFree overlays a block on its owner's remote free list. The list is a
// lock-free stack. Its owner only ever takes all of it, so ABA does no harm.
type remoteFree struct {
	next int64
	size int
}

func (a *Arena) remoteFreeAt(offset int) *remoteFree {
	return mem.At[remoteFree](a.job.Bytes(offset, mem.Size[remoteFree]()))
}

func (a *Arena) freeRemote(block alloc.Block, owner int) {
	head, entry := a.job.Area.RemoteFrees(owner), a.remoteFreeAt(block.Offset)
	for pushed := false; !pushed; {
		next := head.Load()
		*entry = remoteFree{next, block.Size}
		pushed = head.CompareAndSwap(next, int64(block.Offset)) // publishes the entry
	}
}

// collectRemoteFrees reclaims the blocks that peers have freed.
func (a *Arena) collectRemoteFrees() {
	offset := int(a.job.Area.RemoteFrees(a.job.Rank).Swap(0))
	for offset != 0 {
		entry := *a.remoteFreeAt(offset)
		a.Free(alloc.Block{Offset: offset, Size: entry.size})
		offset = int(entry.next)
	}
}

// InUse returns how many bytes are allocated.
func (a *Arena) InUse() int {
	a.collectRemoteFrees()
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inUse
}

// Reset frees everything. No peer may use the arena any more.
func (a *Arena) Reset() {
	a.Settle()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.job.Area.RemoteFrees(a.job.Rank).Store(0)
	for i := range a.pools {
		p := &a.pools[i]
		for row := range p.rows {
			used := a.ownStripe(p, row)
			used.Size = min(used.Size, p.high-used.Offset)
			a.job.Withdraw(used)
			a.job.Segments.Zero(used)
		}
		p.free, p.rows, p.high = alloc.New(0), 0, 0
	}
	a.inUse = 0
}
