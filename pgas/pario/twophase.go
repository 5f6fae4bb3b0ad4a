package pario

import (
	"fmt"
	"math"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

const (
	defaultCycleSize = 1 << 20
	maxCycleSize     = 256 << 20

	// From this length on, a piece costs less in a system call of its own than
	// in a second copy.
	longRun = 32 << 10

	none = math.MaxInt // no offset
)

// SetCycleSize sets how many bytes each member reads or writes at a time in an
// access together, from 1 to 256 MiB. The default is 1 MiB. Its buffer in shared
// memory takes 2¼ times that. All members must set the same.
func (f *File[T]) SetCycleSize(bytes int) {
	if bytes < 1 || bytes > maxCycleSize {
		panic(fmt.Sprintf("pario: SetCycleSize(%d): want from 1 to %d", bytes, maxCycleSize))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cycleSize = bytes
}

// span is a member's note at the start of an access together.
type span struct {
	first, end int // file offsets
	fragmented bool
}

func (x *transfer) moveTogether() (moved int, err error) {
	t, own := x.file.team, span{first: none}
	if x.length > 0 {
		own = span{first: x.offsetOf(0), end: x.offsetOf(x.length-1) + 1}
		own.fragmented = x.file.canGather && own.end-own.first > x.length && x.view.run < longRun
	}
	team.Exchange(t, own)
	defer diag.Work()() // all members are here, so the access will end
	all := own
	for member := range t.Size() {
		other := team.PayloadOf[span](t, member)
		all = span{min(all.first, other.first), max(all.end, other.end), all.fragmented || other.fragmented}
	}
	if !all.fragmented {
		return x.moveOwn()
	}
	c := cycles{transfer: x, t: t, end: all.end, domain: min(x.cycleSize, (all.end-all.first-1)/t.Size()+1)}
	c.shareBuffers()
	run := c.write
	if x.direction == reading {
		run = c.read
	}
	reached, err := run(all.first)
	return x.indexOf(reached), err
}

func (x *transfer) offsetOf(index int) int {
	if index >= x.length {
		return none
	}
	return x.view.at(x.first + index).offset
}

// indexOf returns how many of the transfer's bytes lie before a file offset.
func (x *transfer) indexOf(offset int) int {
	return min(max(x.view.before(offset)-x.first, 0), x.length)
}

// cycles is a two-phase access. A window moves over the file, and each member has
// one domain of it to read or write, through its buffer in shared memory. Members
// copy their pieces straight into and out of each other's buffers.
//
// A cycle is: fill the buffers, meet, empty them. Buffers have two halves, which
// cycles use in turn. So whoever fills a half has passed a meeting that the
// others reached only after emptying it.
type cycles struct {
	*transfer
	t       *team.Team
	end     int   // of all members' pieces
	domain  int   // its size
	buffers []int // locations, by member
}

// status is a member's note in a cycle.
type status struct {
	next     int // the offset of its first piece beyond the window
	failedAt int // where its own reading or writing failed
}

// read returns the offset up to which all was read, and this member's own error.
func (c *cycles) read(window int) (reached int, err error) {
	for half := 0; window != none; half ^= 1 {
		own := status{next: c.nextAfter(window)}
		own.failedAt, err = c.load(window, half)
		all := c.meet(own)
		c.eachDomain(window, all.failedAt, half, func(from, to, start int, buffer []byte, _ coverage) {
			c.pieces(from, to, func(offset int, memory []byte) bool {
				copy(memory, buffer[offset-start:])
				return true
			})
		})
		if all.failedAt != none {
			return all.failedAt, err
		}
		window = all.next
	}
	return c.end, nil
}

// write is the twin of read. Members learn of a failure one meeting later.
func (c *cycles) write(window int) (reached int, err error) {
	failedAt := none
	for half := 0; window != none; half ^= 1 {
		c.eachDomain(window, none, half, func(from, to, start int, buffer []byte, covered coverage) {
			c.pieces(from, to, func(offset int, memory []byte) bool {
				copy(buffer[offset-start:], memory)
				covered.mark(offset-start, len(memory))
				return true
			})
		})
		all := c.meet(status{c.nextAfter(window), failedAt})
		if all.failedAt != none {
			return all.failedAt, err
		}
		failedAt, err = c.store(window, half)
		window = all.next
	}
	return min(c.meet(status{none, failedAt}).failedAt, c.end), err
}

func (c *cycles) nextAfter(window int) int {
	return c.offsetOf(c.indexOf(window + c.t.Size()*c.domain))
}

func (c *cycles) meet(own status) (all status) {
	team.Exchange(c.t, own)
	all = own
	for member := range c.t.Size() {
		other := team.PayloadOf[status](c.t, member)
		all = status{min(all.next, other.next), min(all.failedAt, other.failedAt)}
	}
	return all
}

// halfSizes returns the bytes of data and of coverage in half a buffer.
func (c *cycles) halfSizes() (data, bits int) {
	data = alloc.RoundUp(c.domain, 8*alloc.Granule)
	return data, data / 8
}

func (c *cycles) half(member, half int) ([]byte, coverage) {
	data, bits := c.halfSizes()
	memory := c.t.Job().Bytes(c.buffers[member]+half*(data+bits), data+bits)
	return memory[:c.domain], mem.Slice[uint64](memory[data:])
}

func (c *cycles) shareBuffers() {
	data, bits := c.halfSizes()
	memory, location := c.t.StagingBuffer(2 * (data + bits))
	clear(memory[data:][:bits])
	clear(memory[2*data+bits:])
	team.Exchange(c.t, location)
	for member := range c.t.Size() {
		c.buffers = append(c.buffers, *team.PayloadOf[int](c.t, member))
	}
}

// eachDomain visits the domains of a window, as far as a limit, with the indices
// of the caller's bytes in each. It starts at its own, so members keep apart.
func (c *cycles) eachDomain(window, limit, half int, visit func(from, to, start int, buffer []byte, covered coverage)) {
	for i := range c.t.Size() {
		member := (c.t.Rank() + i) % c.t.Size()
		start := window + member*c.domain
		buffer, covered := c.half(member, half)
		visit(c.indexOf(start), c.indexOf(min(start+c.domain, limit)), start, buffer, covered)
	}
}

// load reads the caller's whole domain, gaps and all.
func (c *cycles) load(window, half int) (failedAt int, err error) {
	start := window + c.t.Rank()*c.domain
	buffer, _ := c.half(c.t.Rank(), half)
	return c.moveRun(buffer[:within(start, c.domain, c.end)], start)
}

// store writes the runs of the caller's domain that some member has filled. Reading
// the gaps and writing them back would undo what others write there meanwhile.
func (c *cycles) store(window, half int) (failedAt int, err error) {
	start := window + c.t.Rank()*c.domain
	buffer, covered := c.half(c.t.Rank(), half)
	defer clear(covered)
	for from, to := range covered.runs {
		if failedAt, err = c.moveRun(buffer[from:to], start+from); err != nil {
			return failedAt, err
		}
	}
	return none, nil
}

func (c *cycles) moveRun(run []byte, offset int) (failedAt int, err error) {
	if len(run) > 0 {
		if n, err := c.move(c.file.os, [][]byte{run}, offset); err != nil {
			return offset + n, err
		}
	}
	return none, nil
}
