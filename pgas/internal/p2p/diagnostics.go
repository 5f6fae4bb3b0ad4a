package p2p

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
)

func (e *endpoint) reportLeftovers(p *peer) {
	if first := p.unexpected.first; first != nil {
		u := first.item
		reportLost(p.unexpected.len(), p.pe, e.job.Rank, u.count, mem.Text(p.types[u.typ].name[:]), u.tag)
	}
	if first := p.unsent.first; first != nil {
		r := first.item
		reportLost(p.unsent.len(), e.job.Rank, p.pe, r.count, r.typ.Name, r.tag)
	}
}

func reportLost(messages, from, to, count int, typ string, tag int) {
	diag.Say(fmt.Sprintf("warning: PE %d never received %d message(s) from PE %d; the first has tag %d and holds %d of %s",
		to, messages, from, tag, count, typ))
}

func (op *operation) describe(call string) string {
	peer, tag := fmt.Sprint("from PE ", op.pe), fmt.Sprint("tag ", op.tag)
	switch {
	case op.direction == Sending:
		peer = fmt.Sprint("to PE ", op.pe)
	case op.pe == AnySource:
		peer = "from any PE"
	}
	if op.tag == AnyTag {
		tag = "any tag"
	}
	return op.team.WaitLabel(fmt.Sprintf("%s(%s, %s)", call, peer, tag))
}

// finish reports that a call on the operation returns. The call is nil if nobody observes.
func (op *operation) finish(call *profile.Call, status Status) {
	if call == nil {
		return
	}
	call.Team, call.Peer, call.Bytes = op.team.ID(), op.pe, status.Count*op.typ.Size
	if op.pe == AnySource {
		call.Peer = op.team.WorldRank(status.Source)
	}
	call.Finish()
}
