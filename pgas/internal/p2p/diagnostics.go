package p2p

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
)

// Unreceived takes in what is still on its way to the PE, and returns an error if nobody
// received a message. Every PE must have made its last send and then called Quiet, and the
// arenas must still be allocated.
func Unreceived(j *job.Job) (err error) {
	e := j.Endpoint.(*endpoint)
	e.stopOverflowHandler()
	e.lock()
	defer e.unlock()
	e.accept()
	for _, p := range e.senders {
		for p.in.ready() {
			e.drain(p)
		}
		if p.remote {
			e.dropShadow(p)
		}
	}
	for _, p := range e.peers {
		if p != nil && err == nil {
			err = e.leftovers(p)
		}
	}
	return err
}

func (e *endpoint) leftovers(p *peer) error {
	if first := p.unexpected.first; first != nil {
		u := first.item
		return lost(p.unexpected.len(), p.pe, e.job.Rank, u.count, mem.Text(p.types[u.typ].name[:]), u.tag)
	}
	if first := p.unsent.first; first != nil {
		r := first.item
		return lost(p.unsent.len(), e.job.Rank, p.pe, r.count, r.typ.Name, r.tag)
	}
	return nil
}

func lost(messages, from, to, count int, typ string, tag int) error {
	return fmt.Errorf("PE %d never received %d message(s) from PE %d; the first has tag %d and holds %d of %s. Receive every message before the job ends",
		to, messages, from, tag, count, typ)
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
