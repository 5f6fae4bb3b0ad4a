package p2p

import (
	"fmt"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// operation is a send or a receive whose arguments have been checked.
type operation struct {
	endpoint  *endpoint
	team      *team.Team
	direction Direction
	pe, tag   int // the peer's world rank; in a receive, either may be a wildcard
	typ       *handle.Type
	buf       []byte
	count     int

	// allocate, if set, makes a receive's buffer once a message has matched.
	allocate func(count int) []byte
}

// Direction tells a send from a receive.
type Direction bool

// The two directions.
const (
	Sending   Direction = true
	Receiving Direction = false
)

// lastType caches the element type of the latest call.
var lastType atomic.Pointer[handle.Type]

// checkOperation fills in an operation from its arguments, or panics in the name of call.
func checkOperation[T any](op *operation, call string, t *team.Team, buf []T, d Direction, rank, tag int) {
	core := t.Check(call)
	pe := core.WorldRank(rank)
	if d == Receiving && rank == AnySource {
		pe = AnySource
	} else if pe < 0 {
		panic(fmt.Sprintf("%s: no rank %d in a team of %d", call, rank, core.Size()))
	}
	if tag < 0 && (d == Sending || tag != AnyTag) {
		panic(fmt.Sprintf("%s: tag %d is negative", call, tag))
	}
	typ := lastType.Load()
	if !handle.IsType[T](typ) {
		typ = handle.TypeOf[T](call)
		lastType.Store(typ)
	}
	op.endpoint, op.team, op.direction, op.pe, op.tag = core.Job().Endpoint.(*endpoint), core, d, pe, tag
	op.typ, op.buf, op.count = typ, mem.Bytes(buf), len(buf)
}

func (op *operation) envelope() envelope { return envelope{op.team.ID(), op.tag, op.count} }

func (op *operation) pattern() pattern { return pattern{op.team.ID(), op.pe, op.tag} }

func (op *operation) matches(e *envelope) bool {
	return e.team == op.team.ID() && (e.tag == op.tag || op.tag == AnyTag)
}

func (op *operation) peek() (Status, bool) {
	if u := op.endpoint.unexpected.oldest(op.pattern()); u != nil {
		return op.statusOf(&u.message), true
	}
	return Status{}, false
}

func (op *operation) statusOf(m *message) Status {
	return Status{op.team.RankOf(m.from.pe), m.tag, m.count}
}
