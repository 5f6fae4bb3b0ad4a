package collective

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective/internal/simd"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

const broadcastCall = "collective: Broadcast"

var broadcastKind = team.NewKind("collective.Broadcast", "length", "root")

// Broadcast copies buf from the member of rank root to all others.
func Broadcast[T any](t *pgas.Team, buf []T, root int) {
	core := checked(t, broadcastCall)
	if root < 0 || root >= core.Size() {
		panic(fmt.Sprintf("%s: no root %d in a team of %d", broadcastCall, root, core.Size()))
	}
	bytes := mem.Bytes(buf)
	core.Begin(broadcastKind, team.TypeOf[T](core, broadcastCall), team.Args{A: len(buf), B: root}, len(bytes))
	mustCheck := core.Claim(bytes, nil)
	broadcast(core, bytes, root)
	if mustCheck {
		core.CheckClaimsOfCopies(len(bytes))
	}
	core.End()
}

// BroadcastValue returns a copy of the x of the member of rank root. T may be any
// value, as the package's documentation defines it.
func BroadcastValue[T any](t *pgas.Team, x T, root int) T {
	if c := codec.For[T](broadcastValueCall); !c.Flat() {
		return broadcastEncoded(t, c, x, root)
	}
	buffer := valueBuffer(t, broadcastCall, x)
	Broadcast(t, buffer, root)
	return buffer[0]
}

func broadcast(t *team.Team, buf []byte, root int) {
	if t.SpansNodes() && !fitsInline(buf) {
		broadcastAcrossNodes(t, buf, root)
		return
	}
	x := exchange{t: t, blocks: 1}
	if t.Rank() == root {
		x.src = buf
		x.prepare()
	} else {
		x.prepare().offset = directOffset(t, buf, len(buf)/t.Size()) // of the destination: it has no source
	}
	x.shareDescriptors()

	// While the others get the head of its buffer, the root puts the tail
	// into each symmetric destination. The split gives all members about equal work.
	head := len(buf)
	if x.fetches[root].protocol == direct {
		head -= len(buf) / t.Size() &^ (simd.Stride - 1)
	}
	switch {
	case t.Rank() == root:
		for member, f := range x.fetches {
			if member != root && f.offset != private && head < len(buf) {
				mem.Copy(t.Job().Bytes(f.offset+head, len(buf)-head), buf[head:])
			}
		}
	case x.fetches[t.Rank()].offset != private:
		x.fetches[root].bytes = head
	default:
		x.fetches[root].bytes = len(buf)
	}
	x.get(buf)
}
