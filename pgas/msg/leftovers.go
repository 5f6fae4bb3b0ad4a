package msg

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
)

func init() { team.AtEnd = append(team.AtEnd, closeEndpoint) }

// closeEndpoint reports the messages that nobody received. A PE may have some
// without ever having called this package.
func closeEndpoint(j *job.Job) {
	stopOverflowHandler()
	if current.Load() == nil && j.Area.Members[j.Rank].Inbox.Newest.Load() == 0 {
		return
	}
	e := endpointOf(j)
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
	current.Store(nil)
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
