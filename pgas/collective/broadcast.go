package collective

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective/internal/simd"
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
	broadcast(core, bytes, root)
	core.End()
}

// BroadcastValue returns the x of the member of rank root.
func BroadcastValue[T any](t *pgas.Team, x T, root int) T {
	buffer := value(t, broadcastCall, x)
	Broadcast(t, buffer, root)
	return buffer[0]
}

func broadcast(t *team.Team, buf []byte, root int) {
	x := exchange{t: t, lanes: 1}
	if t.Rank() == root {
		x.src = buf
		x.prepare()
	} else {
		x.prepare().location = locate(t, buf, len(buf)/t.Size()) // an empty offer has room for it
	}
	x.meet()

	// The root need not idle while others read it in place. It pushes the tail of
	// each symmetric destination, so much that all have about equal work.
	head := len(buf)
	if x.routes[root].carriage == inPlace {
		head -= len(buf) / t.Size() &^ (simd.Stride - 1)
	}
	switch {
	case t.Rank() == root:
		for member, r := range x.routes {
			if member != root && r.location != private && head < len(buf) {
				mem.Copy(t.Job().Bytes(r.location+head, len(buf)-head), buf[head:])
			}
		}
	case x.routes[t.Rank()].location != private:
		x.routes[root].bytes = head
	default:
		x.routes[root].bytes = len(buf)
	}
	x.pull(buf)
}
