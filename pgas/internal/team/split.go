package team

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/raw"
	"github.com/goshmem/goshmem/internal/rendezvous"
)

// state is what each member of a split-off team keeps in its arena.
type state struct {
	flags rendezvous.Flags
	left  atomic.Int64 // how many members have freed the team
}

func stateAt(j *job.Job, location int) *state {
	return raw.At[state](j.Bytes(location, raw.Size[state]()))
}

// application is a member's note in a split.
type application struct {
	color, key int
	state      int // its location, or noRoom
	id         int // the new team's, should this member be its first
}

const noRoom = -1

var splits atomic.Int64

// Split divides the team by color, in the order of key and then rank, as one
// meeting of a call that has begun. A negative color gives nil.
func (t *Team) Split(color, key int) (*Team, error) {
	j := t.job
	own := application{color: color, key: key, id: int(splits.Add(1))*j.Size + j.Rank}
	var block alloc.Block
	var allocErr error
	if color >= 0 {
		reclaimStates(j)
		if block, allocErr = j.Arena.Alloc(raw.Size[state]()); allocErr != nil {
			block.Offset = noRoom
		}
		own.state = block.Offset
	}
	Share(t, own)

	var parents []int
	for member := range t.size {
		switch other := Shared[application](t, member); {
		case other.state == noRoom:
			j.Arena.Free(block)
			return nil, fmt.Errorf("PE %d has no room for another team: free teams and close files, or raise `ulimit -v`", t.WorldRank(member))
		case other.color == color:
			parents = append(parents, member)
		}
	}
	if color < 0 {
		return nil, nil
	}
	slices.SortStableFunc(parents, func(a, b int) int {
		return cmp.Compare(Shared[application](t, a).key, Shared[application](t, b).key)
	})
	return t.child(parents, block), nil
}

func (t *Team) child(parents []int, own alloc.Block) *Team {
	j := t.job
	c := &Team{job: j, id: Shared[application](t, parents[0]).id, size: len(parents), ranks: map[int]int{}, state: own}
	for rank, parent := range parents {
		c.members = append(c.members, t.WorldRank(parent))
		c.states = append(c.states, stateAt(j, Shared[application](t, parent).state))
		c.ranks[c.members[rank]] = rank
	}
	c.rank = c.ranks[j.Rank]
	c.group = rendezvous.New(rendezvous.Best(j.Crowded), c.rank, c.size, func(member int) *rendezvous.Flags { return &c.states[member].flags })
	return register(c)
}

// retired holds freed teams whose flags a slower member may still be reading.
var retired struct {
	sync.Mutex
	teams []*Team
}

// Free ends the caller's use of a split-off team, without blocking. It counts
// itself out in every member's state, as its last access there, and a member
// keeps its state until all are counted out.
func (t *Team) Free() {
	t.end()
	t.job.Arena.Free(t.stage) // peers left it before the last meeting
	for _, s := range t.states {
		s.left.Add(1)
	}
	retired.Lock()
	defer retired.Unlock()
	retired.teams = append(retired.teams, t)
}

func (t *Team) end() {
	t.usable, t.scratch = false, [4][]uint64{}
	live.Delete(t.id)
}

func reclaimStates(j *job.Job) {
	retired.Lock()
	defer retired.Unlock()
	retired.teams = slices.DeleteFunc(retired.teams, func(t *Team) bool {
		if int(t.states[t.rank].left.Load()) < t.size {
			return false
		}
		j.Arena.Free(t.state)
		return true
	})
}

// AtStart lists what other packages do at the first Init, and at the first after a
// last Finalize.
var AtStart []func(*job.Job)

// AtEnd lists what other packages do at the last Finalize, when all PEs have
// arrived there and the arenas are still whole. After it, no PE may send.
var AtEnd []func(*job.Job)

// EndAll ends every team, before the arena is reset.
func EndAll() {
	for _, t := range live.Range {
		t.(*Team).end()
	}
	retired.Lock()
	defer retired.Unlock()
	retired.teams = nil
}
