package collective

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/team"
)

// A broadcast across nodes is pipelined down a tree, so each node receives the data once.
// One member of a node, its carrier, receives and relays. Its neighbours copy from it.

// carrierOffsets is a carrier's payload.
type carrierOffsets struct{ landing, staging int }

func broadcastAcrossNodes(t *team.Team, buf []byte, root int) {
	for len(buf) > 0 {
		n := min(len(buf), roundSize())
		broadcastRound(t, buf[:n], root)
		t.MeetNeighbours()
		buf = buf[n:]
	}
}

func carrierOn(t *team.Team, node, root int) int {
	if node == t.NodeOf(root) {
		return root
	}
	return t.Nodes()[node].Members[0]
}

func broadcastRound(t *team.Team, buf []byte, root int) {
	piece := pieceSize(len(buf), len(t.Nodes()))
	if len(t.Nodes()) == 2 {
		piece = 16 * slotSize // nobody relays
	}
	pieces := ceilDiv(len(buf), piece)
	batch := max(4*slotSize/piece, 1) // of pieces, for which it pays to wake the neighbours

	if carrier := carrierOn(t, t.NodeOf(t.Rank()), root); t.Rank() != carrier {
		team.Exchange(t, carrierOffsets{})
		from := *team.PayloadOf[carrierOffsets](t, carrier)
		landing, arrived := t.Job().Bytes(from.landing, len(buf)), &countersOf(t, from.staging).down
		for b := range ceilDiv(pieces, batch) {
			last := &arrived[min((b+1)*batch, pieces)-1] // pieces arrive in order
			t.AwaitNeighbour(func() bool { return atomic.LoadUint64(last) > 0 })
			move(part(buf, b, batch*piece), part(landing, b, batch*piece))
		}
		return
	}

	own := carrierOffsets{landing: directOffset(t, buf, len(buf))}
	if own.landing == private {
		_, own.staging = openRound(t, len(buf))
		own.landing = own.staging
	} else {
		_, own.staging = openRound(t, 0)
	}
	team.Exchange(t, own)
	landing, arrived := t.Job().Bytes(own.landing, len(buf)), &countersOf(t, own.staging).down
	down := spreadingTree(t, t.NodeOf(root), pieces)
	for p := range pieces {
		data := part(buf, p, piece)
		if t.Rank() != root {
			await(t, &arrived[p], 1)
			data = part(landing, p, piece)
		}
		for i := range down.children() {
			child := carrierOn(t, down.child(i), root)
			to := team.PayloadOf[carrierOffsets](t, child)
			put(t, child, to.landing+p*piece, data)
			signal(t, child, &countersOf(t, to.staging).down[p])
		}
		if t.Rank() == root && len(t.Neighbours()) > 1 {
			move(part(landing, p, piece), data)
			atomic.StoreUint64(&arrived[p], 1)
		}
		if (p+1)%batch == 0 || p+1 == pieces {
			t.WakeNeighbours()
		}
		move(part(buf, p, piece), data)
	}
}
