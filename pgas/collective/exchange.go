package collective

import (
	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// exchange is the data movement under Broadcast, Collect and AllToAll. Each member
// offers a source, divided into lanes: one for all readers, or one for each. Then
// each pulls its lanes from the others.
//
// A small source travels in its owner's note, and a symmetric one is read in place
// if locate allows. Any other goes through its owner's stage: between two meetings
// readers take piece k of every lane from slot k%2, while the owner puts piece k+1
// in the other.
// Unless all sources are in notes, a last meeting tells each owner that its
// readers are done.
type exchange struct {
	t   *team.Team
	src []byte

	lanes  int
	starts []int // where each lane starts, and the last ends; nil if all are equal

	stage  []byte
	routes []route
}

// offer heads a member's note. It is short, to leave room in the flag's cache line.
type offer struct {
	location int
	longest  int // bytes in the longest lane
	carriage carriage
}

type carriage int

const (
	inNote carriage = iota
	inPlace
	inStage
)

// route is what the caller pulls from one member.
type route struct {
	offer
	from, to, bytes int // offsets in that member's source and in the destination
}

func (x *exchange) lane(i int) []byte {
	if x.starts != nil {
		return x.src[x.starts[i]:x.starts[i+1]]
	}
	size := len(x.src) / x.lanes
	return x.src[i*size:][:size]
}

// piece returns the bytes of one lane that a slot holds.
func (x *exchange) piece() int { return max(slotSize/x.lanes&^63, 256) }

func (x *exchange) stageSize() int {
	if x.lanes == 1 {
		return min(2*x.piece(), alloc.RoundUp(len(x.src), alloc.Granule))
	}
	return 2 * x.lanes * x.piece()
}

// prepare writes the caller's offer, for the next meeting.
func (x *exchange) prepare() *offer {
	note := x.t.NextPayload()
	own, rest := mem.At[offer](note), note[mem.Size[offer]():]
	*own = offer{longest: len(x.lane(0))}
	for i := 1; i < len(x.starts)-1; i++ {
		own.longest = max(own.longest, len(x.lane(i)))
	}
	if len(x.src) <= len(rest) && x.starts == nil {
		copy(rest, x.src)
		return own
	}
	own.location = locate(x.t, x.src, len(x.src)/x.lanes)
	if own.location != private {
		own.carriage = inPlace
	} else {
		own.carriage = inStage
		x.stage, own.location = x.t.StagingBuffer(x.stageSize())
		x.fill(0)
	}
	return own
}

// meet learns all offers. The caller then fills in the rest of each route.
func (x *exchange) meet() {
	x.t.Step()
	x.routes = scratch[route](x.t, forPeers, x.t.Size())
	for member := range x.routes {
		x.routes[member] = route{offer: *team.PayloadOf[offer](x.t, member)}
	}
}

// slot returns the offset in a stage of a lane's k-th piece.
func (x *exchange) slot(k, lane int) int { return (k%2*x.lanes + lane) * x.piece() }

func (x *exchange) fill(k int) {
	for i := range x.lanes {
		if lane := x.lane(i); k*x.piece() < len(lane) && (x.lanes == 1 || i != x.t.Rank()) {
			lane = lane[k*x.piece() : min((k+1)*x.piece(), len(lane))]
			mem.Copy(x.stage[x.slot(k, i):][:len(lane)], lane)
		}
	}
}

// pull follows the routes into dst.
func (x *exchange) pull(dst []byte) {
	steps := 0
	for member := range x.routes {
		switch r := &x.routes[member]; r.carriage {
		case inNote:
			copy(dst[r.to:][:r.bytes], x.t.Payload(member)[mem.Size[offer]()+r.from:])
		case inPlace:
			steps = max(steps, 1)
		case inStage:
			steps = max(steps, 1, ceilDiv(r.longest, x.piece()))
		}
	}
	for k := range steps {
		if x.stage != nil {
			x.fill(k + 1)
		}
		for i := range x.routes {
			x.pullStep(dst, (x.t.Rank()+i)%len(x.routes), k) // not all at the same member
		}
		x.t.Step()
	}
}

func (x *exchange) pullStep(dst []byte, member, k int) {
	r := &x.routes[member]
	dst = dst[r.to:][:r.bytes]
	switch done := k * x.piece(); {
	case r.carriage == inNote || done >= r.bytes:
	case r.carriage == inPlace:
		if k == 0 {
			mem.Copy(dst, x.t.Job().Bytes(r.location+r.from, r.bytes))
		}
	case member == x.t.Rank():
		n := min(x.piece(), r.bytes-done)
		mem.Copy(dst[done:][:n], x.src[r.from+done:][:n])
	default:
		n := min(x.piece(), r.bytes-done)
		mem.Copy(dst[done:][:n], x.t.Job().Bytes(r.location+x.slot(k, x.t.Rank()%x.lanes), n))
	}
}
