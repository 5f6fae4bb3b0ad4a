package rma

import (
	"sync"

	"github.com/goshmem/goshmem/internal/profile"
)

// This file bounds memory when the transport is slower than the program. An operation waits
// for room before it adds a record, so the bounds hold for any number of goroutines. Replies
// and confirmations never wait, and a PE takes packets whatever it has to send, so room comes.

const (
	maxBufferedForPeer = 512 << 10 // above maxOwed, so that a reader cannot keep its target from writing to it
	maxBuffered        = 8 << 20
	maxTransfers       = 64 // to one peer
)

// turnstile is the line of goroutines that wait for room at a peer. Only the first watches for it.
type turnstile struct {
	first  sync.Mutex
	inLine int // guarded by Endpoint.mu
}

func (e *Endpoint) congested(p *peer) bool {
	return p.buffered > maxBufferedForPeer || e.buffered > maxBuffered || p.owed > maxOwed || p.transfers.pending() >= maxTransfers
}

// throttle returns when there is room for one more record or transfer. It may release e.mu for a while.
func (e *Endpoint) throttle(p *peer) {
	if p.inLine > 0 || e.congested(p) {
		e.awaitRoom(p)
	}
}

func (e *Endpoint) awaitRoom(p *peer) {
	p.inLine++
	e.mu.Unlock()
	if !p.first.TryLock() {
		wait := profile.BeginNetworkWait()
		p.first.Lock()
		wait.Finish()
	}
	defer p.first.Unlock()
	e.lock()
	if e.congested(p) {
		e.awaitCondition(func() bool { return !e.congested(p) })
	}
	p.inLine--
}
