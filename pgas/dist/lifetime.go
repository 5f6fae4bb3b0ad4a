package dist

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/diag"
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

// Close ends the router's mailboxes, and reports the items that were never handled.
// Outside Drain a batch is posted only to make room for another item, so a PE that
// has sent since the last Drain still holds some. It cannot know what became of the rest.
func (r *router) Close() {
	pe := r.team.WorldRank(r.rank)
	for _, b := range r.unflushed {
		if items, name := b.unsent(); items > 0 {
			diag.Say(fmt.Sprintf("warning: at least %d item(s) that PE %d sent to a %s were never handled; call dist.Drain after the last", items, pe, name))
		}
	}
	if r.orphans > 0 {
		diag.Say(fmt.Sprintf("warning: %d item(s) were never handled, because PE %d had freed their mailbox or map; call dist.Drain before Free", r.orphans, pe))
	}
	for _, mailbox := range r.mailboxes {
		mailbox.close()
	}
	r.inbox.close()
	r.wire.Free()
}
