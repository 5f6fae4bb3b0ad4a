package dist

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// A team gets its router with its first mailbox, and keeps it to the end, because
// members free their mailboxes at different times.

// routerOf returns the team's router. The first call for a team is collective.
func routerOf(call string, t *team.Team) *router {
	if t.Router == nil {
		wire, err := (*pgas.Team)(t).Split(0, 0)
		if err != nil {
			panic(fmt.Sprintf("%s: %v", call, err))
		}
		r := &router{
			team: t, wire: wire, rank: t.Rank(), size: t.Size(), batchSize: batchSize(t.Size()),
			mailboxes: map[int]receiver{}, routes: make([]route, t.Size()),
		}
		(*team.Team)(wire).SetWaitLabel(r.describeWait)
		t.Router = r
	}
	return t.Router.(*router)
}

// Undrained implements team.Router. Outside Drain a batch is posted only to make room for
// another item, so a PE that has sent since the last Drain still holds some. It cannot
// know what became of the rest.
func (r *router) Undrained() error {
	pe := r.team.WorldRank(r.rank)
	if r.unfinished {
		return fmt.Errorf("a handler's panic ended the last Drain on PE %d, with items still to be handled", pe)
	}
	for _, b := range r.unflushed {
		if items, name := b.unsent(); items > 0 {
			return fmt.Errorf("at least %d item(s) that PE %d sent to a %s have not been handled", items, pe, name)
		}
	}
	return nil
}

// Close ends the router's mailboxes.
func (r *router) Close() {
	for _, mailbox := range r.mailboxes {
		mailbox.close()
	}
	r.inbox.close()
	r.wire.Free()
}
