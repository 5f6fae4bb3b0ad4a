package collective

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

const collectCall = "collective: Collect"

var collectKind = team.NewKind("collective.Collect")

// Collect returns all members' src, joined in rank order. Their lengths may differ.
func Collect[T any](t *pgas.Team, dst, src []T) []T {
	core := checked(t, collectCall)
	dst = room(dst)
	mustBeDisjoint(collectCall, dst, src)
	mustHaveSize[T](collectCall)
	x := exchange{t: core, src: mem.Bytes(src), lanes: 1}
	core.Begin(collectKind, team.TypeOf[T](core, collectCall), team.Args{}, len(x.src))
	x.prepare()
	x.meet()
	total := 0
	for member := range x.routes {
		r := &x.routes[member]
		r.to, r.bytes = total, r.longest
		total += r.bytes
	}
	dst = resized(dst, total/mem.Size[T]())
	x.pull(mem.Bytes(dst))
	core.End()
	return dst
}

// CollectValue returns a new slice of every member's x, by rank.
func CollectValue[T any](t *pgas.Team, x T) []T { return Collect(t, nil, value(t, collectCall, x)) }

// mustHaveSize refuses a type whose length cannot be told from its bytes.
func mustHaveSize[T any](call string) {
	if mem.Size[T]() == 0 {
		panic(call + ": the element type has size 0, so there is nothing to move")
	}
}
