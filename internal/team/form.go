package team

import "github.com/goshmem/goshmem/internal/alloc"

// Founding is what the members of a formed team must learn from its host.
type Founding struct {
	ID    int
	State alloc.Block
}

// Form makes a team of some of the world's PEs, in a call by those alone. They have no
// team to exchange payloads on, so the caller supplies the means: publish makes a value
// known, and await blocks until it can return the one that a PE has published.
func (t *Team) Form(members []int, publish func(Founding), await func(pe int) Founding) *Team {
	j, host := t.job, members[0]
	if host == j.Rank {
		state, err := j.Arena.Alloc(stateSize(len(members)))
		if err != nil {
			j.Fail(err.Error())
		}
		publish(Founding{int(t.registry.splits.Add(1))*j.Size + j.Rank, state})
	}
	founding := await(host)
	return t.child(founding.ID, members, founding.State)
}
