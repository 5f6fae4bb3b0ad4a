package p2p

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/rma"
)

// Refunds add up in the receiver's copy of a channel, and a sender fetches the sum when it
// seems to have no credit left. Were they sent instead, each would cost a packet, and a send
// that must be eager might find some of them still on their way.
//
// A sender that is really out of credit must not pay a round trip for every message. So the
// fetch marks the sum as watched, and the sender trusts what it got until the receiver's
// next refund tells it not to. That refund waits until it has, so no send that follows the
// receive, by whatever route, can miss it.

const watched = 1 << 63 // in channel.released

func creditFor(payload []byte) int { return max(len(payload), minCredit) }

// canSendEagerly reports whether a message is short enough, and has credit.
func (p *peer) canSendEagerly(buf []byte) bool {
	if len(buf) > eagerLimit {
		return false
	}
	owed := p.spent + creditFor(buf) - maxCredit
	if owed > p.refunded && atomic.LoadUint64(&p.out.watching) == 0 {
		atomic.StoreUint64(&p.out.watching, 1)
		p.refunded = int(p.rma.Exchange(p.pe, &p.out.released, rma.Atomic{Op: rma.Or, Value: watched}))
	}
	return owed <= p.refunded
}

// refund gives the sender back the credit for an eager message. Nobody waits for credit.
func (p *peer) refund(payload []byte) {
	sum := atomic.AddUint64(&p.in.released, uint64(creditFor(payload)))
	if sum&watched != 0 {
		atomic.StoreUint64(&p.in.released, sum&^watched) // the sender leaves it alone while it is watching
		p.rma.Exchange(p.pe, &p.in.watching, rma.Atomic{Op: rma.Swap})
	}
}
