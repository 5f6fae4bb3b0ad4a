package rma

// This file has requests and their replies. Replies come in the order of their requests,
// so they need no names. All of it runs with e.mu held.

// requests holds a peer's unanswered gets, fetches and gathers.
type requests struct {
	unanswered queue[request]
	replies    counter
	owed       int // the sum of their costs
}

type request struct {
	dst  []byte // of the reply
	cost int
}

// A target never refuses a request. It holds back the replies that it cannot send yet: a
// short one as bytes, and a long one as a note of what to read. So the requester bounds the
// target's memory, by keeping the cost of its unanswered requests within maxOwed.
const (
	maxOwed   = 256 << 10
	longReply = 16 << 10
)

// cost is what a get's reply may take up at the target. That of a long one keeps 16 MiB in flight.
func cost(size int) int {
	if size >= longReply {
		return size / 64
	}
	return recordSize + size
}

// ask follows the record of a request.
func (e *Endpoint) ask(p *peer, dst []byte, cost int) {
	p.unanswered.push(request{dst, cost})
	p.replies.started++
	p.owed += cost
	p.written, p.unapplied = false, false
}

// askToConfirm asks for a reply that only shows that the earlier records have been applied.
func (e *Endpoint) askToConfirm(p *peer) {
	e.recordNotifications(p) // so that they are confirmed too
	e.askForPart(p, nil, 0)
}

// askToGet starts to fill dst from a global offset. It may release e.mu for a while.
func (e *Endpoint) askToGet(p *peer, dst []byte, offset int) {
	for len(dst) > 0 {
		part := dst[:min(len(dst), maxBody)]
		e.throttle(p)
		e.askForPart(p, part, offset)
		dst, offset = dst[len(part):], offset+len(part)
	}
}

func (e *Endpoint) askForPart(p *peer, dst []byte, offset int) {
	e.record(p, newHead(getRecord, 0, offset), uint64(len(dst)), 0)
	e.ask(p, dst, cost(len(dst)))
}

func (e *Endpoint) askToFetch(p *peer, r remote, a Atomic, dst []byte) {
	e.recordAtomic(p, fetchRecord, r.offset, a)
	e.notifyLater(p, r.notify)
	e.ask(p, dst, cost(len(dst)))
}

// reply adds a reply to a peer's batch, and returns its body.
func (e *Endpoint) reply(p *peer, size int) []byte {
	return e.record(p, newHead(replyRecord, 0, 0), uint64(size), size)
}

// replyWith answers a get.
func (e *Endpoint) replyWith(p *peer, src []byte) {
	if len(src) < longReply || p.backlog.len() == 0 {
		move(e.reply(p, len(src)), src)
		return
	}
	e.shelve(p)
	p.backlog.push(packet{source: src})
}

// takeReply reports whether the reply was one that is due.
func (e *Endpoint) takeReply(p *peer, body []byte) bool {
	if p.unanswered.len() == 0 || len(body) != len(p.unanswered.front().dst) {
		return false
	}
	r := p.unanswered.pop()
	move(r.dst, body)
	p.owed -= r.cost
	e.finish(&p.replies)
	return true
}
