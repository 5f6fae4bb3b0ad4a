package collective

import (
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

const collectCall = "collective: Collect"

var collectKind = team.NewKind("collective.Collect")

// Collect returns all members' src, joined in rank order. Their lengths may differ.
func Collect[T any](t *pgas.Team, dst, src []T) []T {
	core := checked(t, collectCall)
	dst = fillable(dst)
	mustBeDisjoint(collectCall, dst, src)
	mustHaveSize[T](collectCall)
	x := exchange{t: core, src: mem.Bytes(src), blocks: 1}
	core.Begin(collectKind, team.TypeOf[T](core, collectCall), team.Args{}, len(x.src))
	mustCheck := core.Claim(mem.Bytes(dst), x.src)
	x.prepare()
	x.shareDescriptors()
	total := 0
	for member := range x.fetches {
		f := &x.fetches[member]
		f.to, f.bytes = total, f.longest
		total += f.bytes
	}
	if mustCheck {
		core.CheckClaimsOfCopies(total)
	}
	dst = resized(dst, total/mem.Size[T]())
	if core.SpansNodes() && slices.ContainsFunc(x.fetches, func(f fetch) bool { return f.protocol != inlined }) {
		d := newDelivery(core, 1)
		for member, f := range x.fetches {
			d.in[member] = parcel{to: f.to, bytes: f.bytes}
		}
		d.out[0] = d.in[core.Rank()]
		d.run(mem.Bytes(dst), x.src)
	} else {
		x.get(mem.Bytes(dst))
	}
	core.End()
	return dst
}

// CollectValue returns a new slice of every member's x, by rank. T may be any
// value, as the package's documentation defines it.
func CollectValue[T any](t *pgas.Team, x T) []T {
	if c := codec.For[T](collectValueCall); !c.Flat() || mem.Size[T]() == 0 {
		return collectEncoded(t, c, x)
	}
	return Collect(t, nil, valueBuffer(t, collectCall, x))
}

// mustHaveSize rejects zero-size types: element counts are derived from byte counts.
func mustHaveSize[T any](call string) {
	if mem.Size[T]() == 0 {
		panic(call + ": the element type has size 0, so there is nothing to move")
	}
}
