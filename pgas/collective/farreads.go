package collective

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// farReads fills parts of one destination from other nodes, many at a time. Those of a
// symmetric destination are read in place. Those of a private one pass through an inbox:
// if rma kept the caller's slice, that would move to the Go heap even on one node.
// For the same reason this holds counts and not slices: the compiler cannot tell the
// fields of a struct apart, and the exchange that t came from has the caller's source.
type farReads struct {
	t       *team.Team
	pending int // chunks, at most one for each member
	used    int // bytes of the inbox, where their data lies back to back
}

func (r *farReads) chunks() []chunk { return scratch[chunk](r.t, forFarReads, r.t.Size()) }

func (r *farReads) inbox(dst []byte) []byte {
	return scratch[byte](r.t, forInbox, min(len(dst), inboxSlots*slotSizeOf(r.t)))
}

// start starts to read a chunk. It blocks if the inbox is full.
func (r *farReads) start(dst []byte, c chunk) {
	if own := r.t.Job().OffsetOf(dst); own != private {
		r.read(r.t.Job().Bytes(own+c.to, c.bytes), c)
		return
	}
	for inbox := r.inbox(dst); c.bytes > 0; {
		if r.used == len(inbox) {
			r.finish(dst)
		}
		n := min(c.bytes, len(inbox)-r.used)
		r.read(inbox[r.used:][:n], chunk{c.member, c.offset, c.to, n})
		r.used += n
		c.offset, c.to, c.bytes = c.offset+n, c.to+n, c.bytes-n
	}
}

func (r *farReads) read(into []byte, c chunk) {
	r.t.Job().RMA.StartRead(r.t.WorldRank(c.member), into, r.t.Job().Bytes(c.offset, c.bytes))
	r.chunks()[r.pending] = c
	r.pending++
}

// finish blocks until all that was started is in dst.
func (r *farReads) finish(dst []byte) {
	copied := 0
	for i := range r.pending {
		c := r.chunks()[i]
		r.t.Job().RMA.FinishReads(r.t.WorldRank(c.member))
		if r.used > 0 {
			mem.Copy(dst[c.to:][:c.bytes], r.inbox(dst)[copied:][:c.bytes])
			copied += c.bytes
		}
	}
	r.pending, r.used = 0, 0
}
