package dist

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
)

// haloExchange is a PE's state for a double-buffered exchange. In each round, a PE packs
// one message for each neighbour, and puts it in that neighbour's inbox with a signal. It
// then unpacks its own inbox. Only the PE itself writes its halo, so a neighbour that is
// ahead cannot change what the program is reading.
//
// Even and odd rounds have separate inboxes and signals, and that is all the flow control.
// A PE sends round r+2 only after it has received r+1 from each neighbour, and the neighbour
// sent that after unpacking r. This is why a link always carries a signal both ways. No
// Fence is needed either: round r+1 may overtake r, but they write different memory.
type haloExchange[T any] struct {
	rank    int
	links   []tiling.Link
	inboxes [2]pgas.Array[T]
	arrived pgas.Array[uint64] // for each sender and inbox, the latest round
	message []T                // where each is packed in turn

	sent, received uint64 // rounds
}

func newHaloExchange[T any](rank int, t *tiling.Tiling, inboxes pgas.Array[T], arrived pgas.Array[uint64]) haloExchange[T] {
	links, longest, half := t.Links(rank), 0, inboxes.Len()/2
	for _, l := range links {
		longest = max(longest, l.Length)
	}
	return haloExchange[T]{
		rank: rank, links: links, arrived: arrived, message: make([]T, longest),
		inboxes: [2]pgas.Array[T]{inboxes.Slice(0, half), inboxes.Slice(half, 2*half)},
	}
}

// Exchange fills the caller's halo with what the cells' owners held when they made the same
// call. All PEs must call it, each on one goroutine at a time, but it waits only for the
// caller's neighbours. The caller may then write its cells and read its halo until its next
// exchange, however far ahead a neighbour is. It is no barrier, and completes no put.
func (g *Grid[T]) Exchange() { g.receiveHalo(g.sendHalo()) }

// StartExchange is [Grid.Exchange] in two halves, so that the caller can compute while the
// data travels. It sends the cells as they are now, and the caller may go on to read and
// write them. The halo keeps its old values until wait fills it. Call wait before the
// grid's next exchange; calling it again does nothing.
func (g *Grid[T]) StartExchange() (wait func()) {
	round := g.sendHalo()
	return func() { g.receiveHalo(round) }
}

func (g *Grid[T]) sendHalo() (round uint64) {
	h, cells := &g.halo, g.cells.Local()
	if h.sent != h.received {
		panic("dist: Exchange: the grid's last exchange has not ended; call the function that StartExchange returned")
	}
	h.sent++
	parity := int(h.sent % 2)
	for i := range h.links {
		l := &h.links[i]
		place := h.inboxes[parity].On(l.PE).Slice(l.Offset, l.Offset+l.Length)
		place.PutSignal(h.pack(l, cells), h.arrived.At(2*h.rank+parity), h.sent)
	}
	return h.sent
}

// pack returns a link's message. One that is contiguous in the tile needs no copy.
func (h *haloExchange[T]) pack(l *tiling.Link, cells []T) []T {
	if len(l.Pack) == 1 && l.Pack[0].Rows == 1 {
		return cells[l.Pack[0].Src:][:l.Length]
	}
	for _, plane := range l.Pack {
		tiling.Copy(h.message, cells, plane)
	}
	return h.message[:l.Length]
}

func (g *Grid[T]) receiveHalo(round uint64) {
	h, parity := &g.halo, int(round%2)
	if h.received >= round {
		return
	}
	cells, inbox := g.cells.Local(), h.inboxes[parity].Local()
	call := profile.Begin("dist.Exchange")
	defer call.Finish()
	for i := range h.links {
		l := &h.links[i]
		awaitHalo(call, handle.Var[uint64](h.arrived.At(2*l.PE+parity)), l.PE, round)
		for _, plane := range l.Unpack {
			tiling.Copy(cells, inbox, plane)
		}
	}
	h.received = round
}

// awaitHalo is wait.Until, except that reports and profiles name the exchange and the
// neighbour, and that it counts as a wait that only another PE can end.
func awaitHalo(call *profile.Call, signal handle.Var[uint64], from int, round uint64) {
	arrived := func() bool { return signal.Load("dist: Exchange") == round }
	if call != nil && !arrived() {
		call.Peer = from
	}
	if !park.Spin(arrived) {
		park.Wait(diag.ForPeer, signal.Eventcount(), arrived, func() string {
			return fmt.Sprintf("dist.Exchange %d, from PE %d", round, from)
		})
		diag.NoteProgress()
	}
	handle.Acquire() // the message is read after its signal
}
