package pario

import (
	"fmt"
	"math"
	"slices"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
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
// memory takes 2¼ times that. All members must set the same. In a team that spans
// nodes, only one member on each has a buffer, and reads or writes.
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
	all := own
	for member := range t.Size() {
		other := team.PayloadOf[span](t, member)
		all = span{min(all.first, other.first), max(all.end, other.end), all.fragmented || other.fragmented}
	}
	if !all.fragmented {
		return x.moveIndependently()
	}
	c := twoPhase{transfer: x, t: t, rma: t.Job().RMA, end: all.end}
	c.chooseAggregators()
	c.domain = min(x.cycleSize, (all.end-all.first-1)/len(c.aggregators)+1)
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

// twoPhase is a collective access by two-phase I/O. A window moves over the file. Each
// aggregator reads or writes one file domain of it through its staging buffer, and members
// move their pieces straight into and out of those buffers.
//
// A cycle is: fill the buffers, sync step, empty them. Cycles alternate between the two
// halves of each buffer. So whoever fills a half has passed a sync step that the others
// reached only after emptying it.
type twoPhase struct {
	*transfer
	t           *team.Team
	rma         *rma.Endpoint
	end         int          // of all members' pieces
	domain      int          // bytes in a file domain
	aggregators []aggregator // in the order of their domains
	own         int          // the caller's place among them, or -1
}

type aggregator struct {
	member int
	buffer int // a global offset
}

// domain is an aggregator's part of a window.
type domain struct {
	pe      int
	start   int    // a file offset
	buffer  []byte // in pe's memory, like covered
	covered coverage
}

// chooseAggregators takes every member on one node, and otherwise one for each node, since
// a node's members share its link to the network and to the file system.
func (c *twoPhase) chooseAggregators() {
	nodes := c.t.Nodes()
	for _, node := range nodes {
		members := node.Members
		if len(nodes) > 1 {
			members = members[:1]
		}
		for _, member := range members {
			c.aggregators = append(c.aggregators, aggregator{member: member})
		}
	}
	c.own = slices.IndexFunc(c.aggregators, func(a aggregator) bool { return a.member == c.t.Rank() })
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
		c.eachDomain(window, all.failedAt, half, c.fetch)
		for _, a := range c.aggregators {
			c.rma.Complete(c.t.WorldRank(a.member))
		}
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
		var targets []int
		c.eachDomain(window, noOffset, half, func(d domain, from, to int) {
			c.deliver(d, from, to)
			targets = append(targets, d.pe)
		})
		c.rma.Settle(targets...) // a sync step does not complete writes to other nodes
		all := c.reduceStatus(status{c.nextAfter(window), failedAt})
		if all.failedAt != noOffset {
			return all.failedAt, err
		}
		failedAt, err = c.store(window, half)
		window = all.next
	}
	return min(c.reduceStatus(status{noOffset, failedAt}).failedAt, c.end), err
}

// fetch starts to move the caller's bytes between two indices out of a domain's buffer.
func (c *twoPhase) fetch(d domain, from, to int) {
	isLocal := c.rma.Local(d.pe)
	c.pieces(from, to, func(offset int, memory []byte) bool {
		if piece := d.buffer[offset-d.start:][:len(memory)]; isLocal {
			copy(memory, piece)
		} else {
			c.rma.GetNBI(memory, rma.Ordered(d.pe, piece))
		}
		return true
	})
}

// deliver starts to move them into it, and marks them as covered.
func (c *twoPhase) deliver(d domain, from, to int) {
	isLocal, remote := c.rma.Local(d.pe), remoteMarks{rma: c.rma, pe: d.pe, covered: d.covered}
	c.pieces(from, to, func(offset int, memory []byte) bool {
		if at := offset - d.start; isLocal {
			copy(d.buffer[at:], memory)
			d.covered.mark(at, len(memory))
		} else {
			c.rma.Put(rma.Ordered(d.pe, d.buffer[at:][:len(memory)]), memory)
			remote.mark(at, len(memory))
		}
		return true
	})
	remote.flush()
}

func (c *twoPhase) nextAfter(window int) int {
	return c.offsetOf(c.indexOf(window + len(c.aggregators)*c.domain))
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

func (c *twoPhase) domainOf(place, window, half int) domain {
	a := c.aggregators[place]
	data, bits := c.halfSizes()
	memory := c.t.Job().Bytes(a.buffer+half*(data+bits), data+bits)
	return domain{c.t.WorldRank(a.member), window + place*c.domain, memory[:c.domain], mem.Slice[uint64](memory[data:])}
}

func (c *twoPhase) shareBuffers() {
	var offset int
	if c.own >= 0 {
		var memory []byte
		data, bits := c.halfSizes()
		memory, offset = c.t.StagingBuffer(2 * (data + bits))
		clear(memory[data:][:bits])
		clear(memory[2*data+bits:])
	}
	team.Exchange(c.t, offset)
	for i, a := range c.aggregators {
		c.aggregators[i].buffer = *team.PayloadOf[int](c.t, a.member)
	}
}

// eachDomain visits the domains of a window that hold any of the caller's bytes before a
// limit, with the indices of those. Members start at different ones, to spread the load.
func (c *twoPhase) eachDomain(window, limit, half int, visit func(d domain, from, to int)) {
	for i := range c.aggregators {
		d := c.domainOf((c.t.Rank()+i)%len(c.aggregators), window, half)
		if from, to := c.indexOf(d.start), c.indexOf(min(d.start+c.domain, limit)); from < to {
			visit(d, from, to)
		}
	}
}

// load reads an aggregator's whole domain, gaps and all.
func (c *twoPhase) load(window, half int) (failedAt int, err error) {
	if c.own < 0 {
		return noOffset, nil
	}
	d := c.domainOf(c.own, window, half)
	return c.moveRun(d.buffer[:within(d.start, c.domain, c.end)], d.start)
}

// store writes the runs of an aggregator's domain that some member has filled. Reading
// the gaps and writing them back would undo what others write there meanwhile.
func (c *twoPhase) store(window, half int) (failedAt int, err error) {
	if c.own < 0 {
		return noOffset, nil
	}
	d := c.domainOf(c.own, window, half)
	defer clear(d.covered)
	for from, to := range d.covered.runs {
		if failedAt, err := c.moveRun(d.buffer[from:to], d.start+from); err != nil {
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
