package collective

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

// A value that holds pointers travels encoded. Its bytes carry no type, so a first
// sync step checks that the members agree on that.

const (
	broadcastValueCall = "collective: BroadcastValue"
	collectValueCall   = "collective: CollectValue"
)

var (
	broadcastValueKind = team.NewKind("collective.BroadcastValue", "root")
	collectValueKind   = team.NewKind("collective.CollectValue")
)

func broadcastEncoded[T any](t *pgas.Team, c codec.Codec[T], x T, root int) T {
	const call = broadcastValueCall
	core := checked(t, call)
	if root < 0 || root >= core.Size() {
		panic(fmt.Sprintf("%s: no root %d in a team of %d", call, root, core.Size()))
	}
	var data []byte
	if core.Rank() == root {
		data = encode(call, c, &x)
	}
	core.Begin(broadcastValueKind, nil, team.Args{A: root, B: int(c.Layout())}, 0)
	core.Detail(c)
	team.Exchange(core, len(data))
	size := *team.PayloadOf[int](core, root)
	core.End()

	data = resized(data, size)
	Broadcast(t, data, root)
	c.MustDecode(call, data, &x) // on the root too, so that all get the same
	return x
}

func collectEncoded[T any](t *pgas.Team, c codec.Codec[T], x T) []T {
	const call = collectValueCall
	core, own := checked(t, call), encode(call, c, &x)
	core.Begin(collectValueKind, nil, team.Args{A: int(c.Layout())}, 0)
	core.Detail(c)
	core.Step()
	core.End()

	all, data := make([]T, core.Size()), Collect(t, nil, own)
	for rank := range all {
		data = c.MustDecode(call, data, &all[rank])
	}
	return all
}

func encode[T any](call string, c codec.Codec[T], x *T) []byte {
	data, err := c.Append(nil, x)
	if err != nil {
		panic(fmt.Sprintf("%s: cannot send this %v: %v", call, c, err))
	}
	return data
}
