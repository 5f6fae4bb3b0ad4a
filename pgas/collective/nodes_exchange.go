package collective

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// delivery is the data movement under Collect and AllToAll, across nodes. Each member has
// a parcel for every receiver, and a round carries an equal part of each.
//
// A member puts its parcels for a node through the member that has its own place there, so
// it talks to one PE of each node. Short parcels would still make many packets. If all are
// short, members copy them to their staging buffers, and one member of a node packs all
// that the node has for another.
//
// A staging buffer holds the parcels, then the landing area, and then the copy of the source.
type delivery struct {
	t *team.Team

	// out is by receiver, and in by sender. If all members get the same, out has one
	// parcel, and it goes to each node's leader. The others copy from that one.
	out, in []parcel
	rounds  int
}

// parcel is what one member has for another.
type parcel struct{ from, to, bytes int } // offsets in the source and in the destination

// receiverOffsets is a member's payload.
type receiverOffsets struct {
	dst, staging int
	rounds       int32 // that its landing area needs
	packs        bool  // it has staged its source
}

// packBelow is the mean length of a parcel from which a packet of its own costs little.
func packBelow() int { return slotSize / 8 }

// newDelivery returns one whose parcels the caller must fill in.
func newDelivery(t *team.Team, receivers int) delivery {
	parcels := scratch[parcel](t, forParcels, receivers+t.Size())
	return delivery{t: t, out: parcels[:receivers], in: parcels[receivers:]}
}

func (d *delivery) allGetTheSame() bool { return len(d.out) == 1 }

// receivers returns the members of a node at which parcels land.
func (d *delivery) receivers(node int) []int {
	if d.allGetTheSame() {
		return d.t.Nodes()[node].Members[:1]
	}
	return d.t.Nodes()[node].Members
}

func (d *delivery) offsetsOf(member int) *receiverOffsets {
	return team.PayloadOf[receiverOffsets](d.t, member)
}

// run moves the parcels. Those that come in must fill dst, in the order of their senders.
func (d *delivery) run(dst, src []byte) {
	t := d.t
	own := receiverOffsets{
		dst:    directOffset(t, dst, len(dst)/t.Size()),
		rounds: int32(ceilDiv(len(dst), roundSize())),
		packs:  t.SharesNodes() && len(src) < min(len(d.out)*packBelow(), roundSize()/4),
	}
	tableSize, landingSize, copySize := len(mem.Bytes(d.out)), 0, 0
	if own.dst == private && (!d.allGetTheSame() || t.Place() == 0) {
		landingSize = min(len(dst), roundSize()) + t.Size()
	}
	if own.packs {
		copySize = len(src)
	}
	for k := 0; k == 0 || k < d.rounds; k++ {
		var staging []byte
		staging, own.staging = openRound(t, tableSize+landingSize+copySize)
		if own.packs && k == 0 {
			copy(staging[tableSize+landingSize:], src)
			for i, p := range d.out {
				p.from += own.staging + tableSize + landingSize
				mem.Slice[parcel](staging)[i] = p
			}
		}
		team.Exchange(t, own)
		packed := true
		for member := range t.Size() {
			d.rounds, packed = max(d.rounds, int(d.offsetsOf(member).rounds), 1), packed && d.offsetsOf(member).packs
		}
		signals := d.sendFar(src, k, packed)
		d.sendNear(dst, src, k)
		await(t, &countersOf(t, own.staging).up[0], signals)
		t.MeetNeighbours()
		d.collect(dst, k)
	}
}

// cut returns the part of a parcel that round k carries, and where that lands at a receiver.
// In a landing area the parts keep their order, with a byte of slack each for the rounding.
func (d *delivery) cut(p parcel, k, sender, receiver int) (part parcel, landing int) {
	size := ceilDiv(p.bytes, d.rounds)
	done := min(k*size, p.bytes)
	part = parcel{p.from + done, p.to + done, min(size, p.bytes-done)}
	to := d.offsetsOf(receiver)
	if to.dst != private {
		return part, to.dst + part.to
	}
	landing = to.staging + len(mem.Bytes(d.out)) + p.to/d.rounds
	if d.rounds > 1 {
		landing += sender
	}
	return part, landing
}

// sendFar sends the caller's share of round k to other nodes, staggered to spread the load.
// It returns how many signals the caller will get.
func (d *delivery) sendFar(src []byte, k int, packed bool) (signals int) {
	t := d.t
	nodes, here, neighbours := t.Nodes(), t.NodeOf(t.Rank()), len(t.Neighbours())
	for distance := 1; distance < len(nodes); distance++ {
		node, place := (here+distance)%len(nodes), t.Place()
		switch {
		case !packed: // that node's members at our place, and at every so many after it
			signals += ceilDiv(max(len(nodes[node].Members)-place, 0), neighbours)
		case distance%neighbours == place: // and likewise, so many nodes back
			signals, place = signals+1, distance
		default:
			continue
		}
		through := nodes[node].Members[place%len(nodes[node].Members)]
		for _, receiver := range d.receivers(node) {
			if packed {
				d.pack(through, receiver, k)
			} else {
				part, landing := d.cut(d.out[receiver%len(d.out)], k, t.Rank(), receiver)
				put(t, through, landing, src[part.from:][:part.bytes])
			}
		}
		signal(t, through, &countersOf(t, d.offsetsOf(through).staging).up[0])
	}
	return signals
}

// pack puts all that the caller's node has staged for one receiver.
func (d *delivery) pack(through, receiver, k int) {
	j := d.t.Job()
	for _, sender := range d.t.Neighbours() {
		parcels := mem.Slice[parcel](j.Bytes(d.offsetsOf(sender).staging, len(mem.Bytes(d.out))))
		part, landing := d.cut(parcels[receiver%len(parcels)], k, sender, receiver)
		put(d.t, through, landing, j.Bytes(part.from, part.bytes))
	}
}

func (d *delivery) sendNear(dst, src []byte, k int) {
	t := d.t
	for _, receiver := range d.receivers(t.NodeOf(t.Rank())) {
		if receiver != t.Rank() || d.isCopiedFrom() {
			part, landing := d.cut(d.out[receiver%len(d.out)], k, t.Rank(), receiver)
			put(t, receiver, landing, src[part.from:][:part.bytes])
		}
	}
	own, _ := d.cut(d.out[t.Rank()%len(d.out)], k, t.Rank(), t.Rank())
	move(dst[own.to:][:own.bytes], src[own.from:][:own.bytes])
}

// isCopiedFrom reports whether the caller's node has a receiver that others copy from.
func (d *delivery) isCopiedFrom() bool { return d.allGetTheSame() && len(d.t.Neighbours()) > 1 }

// collect copies what round k brought to dst, unless it landed there.
func (d *delivery) collect(dst []byte, k int) {
	t, receiver := d.t, d.t.Rank()
	if d.isCopiedFrom() {
		receiver = t.Neighbours()[0]
	}
	for sender, p := range d.in {
		if part, landing := d.cut(p, k, sender, receiver); sender != t.Rank() {
			move(dst[part.to:][:part.bytes], t.Job().Bytes(landing, part.bytes))
		}
	}
	if d.isCopiedFrom() {
		t.MeetNeighbours()
	}
}

func transposeAcrossNodes(t *team.Team, dst, src []byte) {
	d, size := newDelivery(t, t.Size()), len(src)/t.Size()
	for member := range d.in {
		d.out[member] = parcel{from: member * size, to: t.Rank() * size, bytes: size}
		d.in[member] = parcel{to: member * size, bytes: size}
	}
	d.run(dst, src)
}
