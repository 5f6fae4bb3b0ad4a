package p2p

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/shm"
)

// Close reports the messages that nobody received. No PE may send any more, and
// the arenas must still be whole.
func (e *endpoint) Close() {
	e.stopOverflowHandler()
	e.lock()
	defer e.unlock()
	e.accept()
	for _, p := range e.senders {
		for e.drain(p) {
		}
	}
	for _, p := range e.peers {
		if p != nil {
			e.reportLeftovers(p)
		}
	}
	e.closed = true
	if e.summons != nil {
		e.dismiss()
		close(e.summons)
	}
}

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
	shm.Say(fmt.Sprintf("warning: PE %d never received %d message(s) from PE %d; the first has tag %d and holds %d of %s",
		to, messages, from, tag, count, typ))
}
