//go:build libfabric && cgo

package bootstrap

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
)

// leader is the role of a host's first PE. It serves the host's uplink.
type leader struct {
	*Link
	census
	listener   net.Listener // PE 0's, during start-up
	neighbours []*neighbour // PE 0 has all other leaders, and they have PE 0
	keeper     keeper
	ending     sync.Mutex // never released: one goroutine ends the process
}

// neighbour is the leader at the other end of a channel.
type neighbour struct {
	*channel
	rank int
	gone chan struct{}

	// The messages that somebody waits for.
	addresses, snapshots, leaving chan message
}

// newNeighbour starts the heartbeat.
func newNeighbour(c *channel, rank int, timeout time.Duration) *neighbour {
	_ = c.conn.SetDeadline(time.Time{}) // fails only if closed
	go c.keepAlive(timeout)
	return &neighbour{c, rank, make(chan struct{}), make(chan message, 1), make(chan message, 1), make(chan message, 1)}
}

// await returns the next message from one of a neighbour's queues, unless it has gone or the context ends.
func (n *neighbour) await(ctx context.Context, queue chan message) (m message, ok bool) {
	select {
	case m = <-queue:
		return m, true
	case <-n.gone:
	case <-ctx.Done():
	}
	return m, false
}

// offer drops a message if an earlier one is unread, which means that its reader gave up.
func offer(queue chan message, m message) {
	select {
	case queue <- m:
	default:
	}
}

func (r *leader) hostName(pe int) string { return r.Names[r.HostOf[pe]] }

func (r *leader) start() {
	for _, n := range r.neighbours {
		go r.listen(n)
	}
	go r.Area.ServeRefreshes(r.refresh)
	go r.Area.ServeAllgathers(r.allgather)
}

func (r *leader) tellNeighbours(m message) {
	for _, n := range r.neighbours {
		n.send(m)
	}
}

// listen handles a neighbour's messages, and then its end.
func (r *leader) listen(n *neighbour) {
	for m, err := n.receive(); err == nil; m, err = n.receive() {
		r.handle(n, m)
	}
	close(n.gone)

	// In leave, neighbours wait for each other. So one is missed just when a PE has joined more often than we have left.
	r.awaitNeedOf(r.Rank)
	if n.fellSilent() {
		r.abandon(n)
	}
	r.Area.Abort.Claim(1, r.diedEarly(n.rank))
	r.end()
}

// handle must not block, or a heartbeat would go unheard.
func (r *leader) handle(n *neighbour, m message) {
	switch m.Kind {
	case addresses:
		offer(n.addresses, m)
	case query:
		go r.answerQuery(n)
	case snapshots:
		r.Area.Restore(m.Snapshots)
		offer(n.snapshots, m)
	case leaving:
		for pe, journal := range m.Journals {
			r.Area.RestoreJournal(pe, journal)
		}
		offer(n.leaving, message{})
	case failure:
		r.Area.Abort.Claim(m.Status, m.Report)
		if r.Rank == 0 {
			go r.end()
		}
	case reported:
		r.Area.Abort.Announce()
		go r.sendJournals()
	}
}

func (r *leader) allgather(own [][]byte) [][]byte {
	if r.Rank != 0 {
		r.tellNeighbours(message{Kind: addresses, Addresses: own})
		m, _ := r.neighbours[0].await(context.Background(), r.neighbours[0].addresses)
		return m.Addresses
	}
	byHost := make([][][]byte, len(r.Names))
	byHost[0] = own
	for _, n := range r.neighbours {
		m, ok := n.await(context.Background(), n.addresses)
		if !ok {
			return nil
		}
		byHost[r.HostOf[n.rank]] = m.Addresses
	}
	all := make([][]byte, len(r.HostOf))
	for pe, host := range r.HostOf {
		all[pe], byHost[host] = byHost[host][0], byHost[host][1:]
	}
	r.tellNeighbours(message{Kind: addresses, Addresses: all})
	return all
}

// replyLimit bounds the wait for a host that may be frozen. Reports then show it as last seen.
const replyLimit = time.Second

func (r *leader) refresh() {
	ctx, cancel := context.WithTimeout(context.Background(), replyLimit)
	defer cancel()
	for _, n := range r.neighbours {
		if len(n.snapshots) > 0 {
			<-n.snapshots // it came too late for the last refresh
		}
	}
	r.tellNeighbours(message{Kind: query})
	for _, n := range r.neighbours {
		n.await(ctx, n.snapshots)
	}
}

func (r *leader) answerQuery(n *neighbour) {
	pes := r.Area.OnHost()
	if r.Rank == 0 {
		r.Area.Refresh()
		pes = nil
	}
	n.send(message{Kind: snapshots, Snapshots: r.Area.Snapshots(pes)})
}

func (r *leader) sendJournals() {
	m := message{Kind: leaving, Journals: map[int][]byte{}}
	if r.Area.Journalled {
		for _, pe := range r.Area.OnHost() {
			m.Journals[pe] = r.Area.SaveJournal(pe)
		}
	}
	r.tellNeighbours(m)
}

func (r *leader) awaitLeaving(ctx context.Context) {
	for _, n := range r.neighbours {
		n.await(ctx, n.leaving)
	}
}

// leave is a barrier of the leaders, which brings PE 0 the journals.
func (r *leader) leave() {
	r.keeper.expectExit()
	if r.Rank == 0 {
		r.awaitLeaving(context.Background())
		r.tellNeighbours(message{Kind: leaving})
	} else {
		r.sendJournals()
		r.awaitLeaving(context.Background())
	}
}

// cause returns the host's abort record, which somebody has claimed.
func (r *leader) cause() message {
	for start := time.Now(); time.Since(start) < firstCauseGrace; time.Sleep(time.Millisecond) {
		if status, report, ok := r.Area.Abort.Read(); ok {
			return message{Kind: failure, Status: status, Report: report}
		}
	}
	return message{Kind: failure, Status: 1, Report: "a PE on " + r.hostName(r.Rank) + " died as it was failing"}
}

func (r *leader) foretell() { r.tellNeighbours(r.cause()) }

func (r *leader) diedEarly(pe int) string { return diedEarly(pe) + ", on " + r.hostName(pe) }

func (r *leader) lose(pe int) {
	r.Area.Abort.Claim(1, r.diedEarly(pe))
	r.end()
}

func (r *leader) end() {
	cause := r.cause()
	r.tellNeighbours(cause)
	if r.Rank != 0 {
		<-r.neighbours[0].gone
		if r.neighbours[0].fellSilent() {
			r.abandon(r.neighbours[0])
		}
	}
	r.ending.Lock()
	r.report(cause)
	for _, n := range r.neighbours {
		if n.fellSilent() {
			r.killJob()
		}
	}
	r.keeper.expectExit()
	time.Sleep(launcherGrace)
	os.Exit(cause.Status)
}

// report prints the cause on PE 0. If that has gone without a word, the next leader does. After
// a Finalize that one may have exited too, so any leader does.
func (r *leader) report(cause message) {
	ours := r.HostOf[r.Rank] <= 1 || r.Area.Leaves(r.Rank) > 0
	first := r.Area.Abort.Announce()
	if ours && first && cause.Report != "" {
		diag.Say(cause.Report)
	}
	if r.Rank != 0 {
		return
	}
	r.tellNeighbours(message{Kind: reported})
	ctx, cancel := context.WithTimeout(context.Background(), replyLimit)
	defer cancel()
	r.awaitLeaving(ctx)
	if err := r.Area.Publish(r.Settings, diag.Say); err != nil {
		diag.Say(err.Error())
	}
	if ctx.Err() != nil {
		r.killJob() // a host that is frozen would outlast us
	}
}

// abandon ends the job because a neighbour is silent, and does not return.
func (r *leader) abandon(n *neighbour) {
	r.Area.Abort.Claim(1, fmt.Sprintf("%s, the host of PE %d, has been silent for %v: check that host and the network to it, or raise %s",
		r.hostName(n.rank), n.rank, r.Settings.HostTimeout, config.HostTimeoutVar))
	if r.Rank == 0 {
		r.end()
	}
	r.ending.Lock()
	if r.HostOf[r.Rank] > 1 {
		time.Sleep(replyLimit) // if the next leader can reach the launcher, this ends us meanwhile
	}
	first := r.Area.Abort.Announce()
	if cause := r.cause(); first && cause.Report != "" {
		diag.Say(cause.Report)
	}
	r.killJob()
}

// killJob has the launcher end the job, which it would not do while a host is silent.
func (r *leader) killJob() {
	time.Sleep(outputGrace)
	r.keeper.abort()
	time.Sleep(launcherGrace)
	os.Exit(1)
}
