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
	noOffset         = math.MaxInt

	// From this length on, a system call for each piece costs less than a second copy.
	longRun = 32 << 10
)

// SetCycleSize sets how many bytes each member reads or writes at a time in a
// collective access, from 1 to 256 MiB. The default is 1 MiB. Its buffer in shared
// memory takes 2¼ times that. All members must set the same.
func (f *File[T]) SetCycleSize(bytes int) {
	if bytes < 1 || bytes > maxCycleSize {
		panic(fmt.Sprintf("pario: SetCycleSize(%d): want from 1 to %d", bytes, maxCycleSize))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cycleSize = bytes
}

// span is the part of the file that a member accesses, exchanged as a collective access starts.
type span struct {
	first, end int // file offsets
	fragmented bool
}

func (x *transfer) moveCollectively() (moved int, err error) {
	t, own := x.file.team, span{first: noOffset}
	if x.length > 0 {
		own = span{first: x.offsetOf(0), end: x.offsetOf(x.length-1) + 1}
		own.fragmented = x.file.allowsTwoPhase && own.end-own.first > x.length && x.view.run < longRun
	}
	team.Exchange(t, own)
	defer diag.Work()() // all members are here, so the access will end
	all := own
	for member := range t.Size() {
		other := team.PayloadOf[span](t, member)
		all = span{min(all.first, other.first), max(all.end, other.end), all.fragmented || other.fragmented}
	}
	if !all.fragmented {
		return x.moveIndependently()
	}
	c := twoPhase{transfer: x, t: t, end: all.end, domain: min(x.cycleSize, (all.end-all.first-1)/t.Size()+1)}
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
		return noOffset
	}
	return x.view.at(x.first + index).offset
}

// indexOf returns how many of the transfer's bytes lie before a file offset.
func (x *transfer) indexOf(offset int) int { return within(x.first, x.length, x.view.before(offset)) }

// twoPhase is a collective access by two-phase I/O. A window moves over the file, and each
// member is the aggregator for one file domain of it, which it reads or writes through its
// staging buffer. Members copy their pieces straight into and out of each other's buffers.
//
// A cycle is: fill the buffers, sync step, empty them. Cycles alternate between the two
// halves of each buffer. So whoever fills a half has passed a sync step that the others
// reached only after emptying it.
type twoPhase struct {
	*transfer
	t       *team.Team
	end     int   // of all members' pieces
	domain  int   // bytes in a file domain
	buffers []int // global offsets, by member
}

// status is what members exchange in each cycle's sync step.
type status struct {
	next     int // the offset of its first piece beyond the window
	failedAt int // where its own reading or writing failed
}

// read returns the offset up to which all was read, and this member's own error.
func (c *twoPhase) read(window int) (reached int, err error) {
	for half := 0; window != noOffset; half ^= 1 {
		own := status{next: c.nextAfter(window)}
		own.failedAt, err = c.load(window, half)
		all := c.reduceStatus(own)
		c.eachDomain(window, all.failedAt, half, func(from, to, start int, buffer []byte, _ coverage) {
			c.pieces(from, to, func(offset int, memory []byte) bool {
				copy(memory, buffer[offset-start:])
				return true
			})
		})
		if all.failedAt != noOffset {
			return all.failedAt, err
		}
		window = all.next
	}
	return c.end, nil
}

// write is like read, except that members learn of a failure one sync step later.
func (c *twoPhase) write(window int) (reached int, err error) {
	failedAt := noOffset
	for half := 0; window != noOffset; half ^= 1 {
		c.eachDomain(window, noOffset, half, func(from, to, start int, buffer []byte, covered coverage) {
			c.pieces(from, to, func(offset int, memory []byte) bool {
				copy(buffer[offset-start:], memory)
				covered.mark(offset-start, len(memory))
				return true
			})
		})
		all := c.reduceStatus(status{c.nextAfter(window), failedAt})
		if all.failedAt != noOffset {
			return all.failedAt, err
		}
		failedAt, err = c.store(window, half)
		window = all.next
	}
	return min(c.reduceStatus(status{noOffset, failedAt}).failedAt, c.end), err
}

func (c *twoPhase) nextAfter(window int) int {
	return c.offsetOf(c.indexOf(window + c.t.Size()*c.domain))
}

func (c *twoPhase) reduceStatus(s status) status {
	team.Exchange(c.t, s)
	for member := range c.t.Size() {
		other := team.PayloadOf[status](c.t, member)
		s = status{min(s.next, other.next), min(s.failedAt, other.failedAt)}
	}
	return s
}

// halfSizes returns the bytes of data and of coverage in half a buffer.
func (c *twoPhase) halfSizes() (data, bits int) {
	data = alloc.RoundUp(c.domain, 8*alloc.Granule)
	return data, data / 8
}

func (c *twoPhase) half(member, half int) ([]byte, coverage) {
	data, bits := c.halfSizes()
	memory := c.t.Job().Bytes(c.buffers[member]+half*(data+bits), data+bits)
	return memory[:c.domain], mem.Slice[uint64](memory[data:])
}

func (c *twoPhase) shareBuffers() {
	data, bits := c.halfSizes()
	memory, offset := c.t.StagingBuffer(2 * (data + bits))
	clear(memory[data:][:bits])
	clear(memory[2*data+bits:])
	team.Exchange(c.t, offset)
	for member := range c.t.Size() {
		c.buffers = append(c.buffers, *team.PayloadOf[int](c.t, member))
	}
}

// eachDomain visits the domains of a window, as far as a limit, with the indices
// of the caller's bytes in each. It starts at its own, to spread the load.
func (c *twoPhase) eachDomain(window, limit, half int, visit func(from, to, start int, buffer []byte, covered coverage)) {
	for i := range c.t.Size() {
		member := (c.t.Rank() + i) % c.t.Size()
		start := window + member*c.domain
		buffer, covered := c.half(member, half)
		visit(c.indexOf(start), c.indexOf(min(start+c.domain, limit)), start, buffer, covered)
	}
}

// load reads the caller's whole domain, gaps and all.
func (c *twoPhase) load(window, half int) (failedAt int, err error) {
	start := window + c.t.Rank()*c.domain
	buffer, _ := c.half(c.t.Rank(), half)
	return c.moveRun(buffer[:within(start, c.domain, c.end)], start)
}

// store writes the runs of the caller's domain that some member has filled. Reading
// the gaps and writing them back would undo what others write there meanwhile.
func (c *twoPhase) store(window, half int) (failedAt int, err error) {
	start := window + c.t.Rank()*c.domain
	buffer, covered := c.half(c.t.Rank(), half)
	defer clear(covered)
	for from, to := range covered.runs {
		if failedAt, err := c.moveRun(buffer[from:to], start+from); err != nil {
			return failedAt, err
		}
	}
	return noOffset, nil
}

func (c *twoPhase) moveRun(run []byte, offset int) (failedAt int, err error) {
	if len(run) > 0 {
		if n, err := c.move(c.file.os, [][]byte{run}, offset); err != nil {
			return offset + n, err
		}
	}
	return noOffset, nil
}
