package p2p

import (
	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
)

// This file carries each side's changes to a channel over to the other, wherever that is.
//
// A receiver on another node reads its node's shadow of the sender's arena, at the same
// global offset. That may hold anything at first, so the sender writes every byte before
// the receiver can come to it. Operations on one PE take effect in order, which stands in
// for the stores' release.
//
// Package rma may block and poll, here with the endpoint's lock held. That cannot deadlock,
// since it waits only for the peer's own rma, which never takes that lock.

const seqSize = 8 // a cell starts with its sequence number

// connect makes the channel to a peer, and pushes it on that PE's inbox. No channel
// has global offset 0, since an arena follows its heap.
func (e *endpoint) connect(p *peer) {
	block, err := e.job.Arena.Alloc(mem.Size[channel]())
	if err != nil {
		e.job.Fail(err.Error())
	}
	c, newest := e.channelAt(block.Offset), mem.As[uint64](&e.job.Area.Inbox(p.pe).Newest)
	p.out.channel, c.sender = c, e.job.Rank
	start := e.job.Bytes(block.Offset, mem.Size[channelHeader]()+seqSize) // what the receiver reads first
	for {
		if p.remote {
			p.rma.Put(rma.Ordered(p.pe, start), start)
		}
		found := p.rma.Exchange(p.pe, newest, rma.Atomic{Op: rma.CompareSwap, Compare: c.next, Value: uint64(block.Offset)})
		if found == c.next {
			return
		}
		c.next = found
	}
}

// accept registers the channels that peers have pushed since the last call.
func (e *endpoint) accept() {
	newest := e.inbox.Newest.Load()
	for offset := newest; offset != e.newest; {
		c := e.channelAt(int(offset))
		p := e.peer(c.sender)
		p.in.channel, e.senders, offset = c, append(e.senders, p), int64(c.next)
		if p.remote {
			e.job.Offer(e.blockOf(mem.Bytes(c.chunks[:]))) // long messages land there
		}
	}
	e.newest = newest
}

func (e *endpoint) channelAt(offset int) *channel {
	return mem.At[channel](e.job.Bytes(offset, mem.Size[channel]()))
}

// dropShadow gives back the memory of the channel from another node, which no arena's Reset does.
func (e *endpoint) dropShadow(p *peer) {
	shadow := e.blockOf(mem.Bytes(mem.One(p.in.channel)))
	e.job.Withdraw(shadow)
	e.job.Segments.Zero(shadow)
}

func (e *endpoint) blockOf(memory []byte) alloc.Block {
	return alloc.Block{Offset: e.job.OffsetOf(memory), Size: len(memory)}
}

// write adds a cell to the channel to a peer, which must have room.
func (e *endpoint) write(p *peer, k kind, typ uint16, env envelope, payload []byte) {
	if p.out.channel == nil {
		e.connect(p)
	}
	start := p.out.position
	p.out.write(k, typ, env, payload)
	if p.remote {
		p.mirror(start)
	} else {
		p.event.Notify()
	}
}

// mirror sends the cells from a position on, and the word after them, which the receiver
// will poll next. It is polling the first cell's sequence number now, so that goes last.
func (p *peer) mirror(position int) {
	ring, start := &p.out.ring, position%ringSize
	end := start + p.out.position - position + seqSize
	if end > ringSize {
		p.rma.Put(rma.Ordered(p.pe, ring[:end-ringSize]), ring[:end-ringSize])
	}
	p.rma.Mirror(p.pe, ring[start+seqSize:min(end, ringSize)], &p.out.cellAt(position).seq, p.event)
}

// advance passes a cell. It frees space, and notifies the sender, a quarter of the ring
// at a time. That cannot block the sender, since no cell needs the other three.
func (p *peer) advance(c *cell) {
	p.in.position += cellSize(int(c.size))
	if p.in.position-p.in.reported >= ringSize/4 {
		p.in.reported = p.in.position
		p.report(&p.in.consumed, p.in.position)
	}
}

// report sets a counter in the sender's copy of its channel, and wakes the sender.
func (p *peer) report(counter *uint64, value int) {
	p.rma.Apply(p.pe, counter, rma.Atomic{Op: rma.Swap, Value: uint64(value)})
	p.rma.Notify(p.pe, p.event)
}

// offsetToGet returns the global offset at which a receiver may read a buffer, or job.Private.
// One on another node may not: it would wait for each read in turn, while puts and chunks
// are pipelined.
func (e *endpoint) offsetToGet(p *peer, buf []byte) int {
	if p.remote {
		return job.Private
	}
	return e.job.OffsetOf(buf)
}
