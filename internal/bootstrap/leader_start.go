//go:build libfabric && cgo

package bootstrap

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// This file connects the leaders to PE 0.

// listenForLeaders returns PE 0's role, and what the other leaders need to reach it.
func listenForLeaders(c census) (*leader, string, error) {
	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		return nil, "", fmt.Errorf("PE 0 cannot listen for the other hosts: %w", err)
	}
	contact, err := contactOf(listener)
	return &leader{census: c, listener: listener}, contact, err
}

// lead joins the other hosts, and then hands this one's control area to its PEs. Only PE 0
// has its role already.
func (l *Link) lead(r *leader, invited invitation, pmi *os.File) (err error) {
	secret, settings := sha256.Sum256([]byte("goshmem secret "+invited.key)), l.Settings
	var clockOffset time.Duration
	if r != nil {
		err = r.admit(secret[:], settings.HostTimeout, settings.Trace != "" || settings.Profile)
	} else {
		r, settings.Trace = new(leader), "" // PE 0 alone writes the file
		settings.Profile, clockOffset, err = r.enlist(l.Rank, invited.contact, secret[:], settings.HostTimeout)
	}
	if err != nil {
		return err
	}
	l.Area, err = shm.Create(len(r.HostOf), settings, host.IsTerminal(syscall.Stderr))
	if err != nil {
		return err
	}
	l.Area.Place(r.HostOf, r.Names, int(r.HostOf[l.Rank]))
	l.Area.OpenUplink(secret, clockOffset, r.neighbours[0].conn.LocalAddr().(*net.TCPAddr).IP.String())
	l.Area.Join(l.Rank)
	l.useUplink()
	r.Link, l.role = l, r
	r.keeper, err = startKeeper(pmi)
	if err != nil {
		return err
	}
	r.start()
	if err := l.serve(invited.key); err != nil {
		l.End(1, err.Error())
	}
	return nil
}

const unreachableRemedy = "check the route and the firewall between them, which must let TCP through on any port"

// admit is PE 0's side of enlist. It waits the longer, since a leader knows more of why it cannot connect.
func (r *leader) admit(secret []byte, timeout time.Duration, journalled bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout*5/4)
	defer cancel()
	defer func() { _ = r.listener.Close() }() // nothing was written
	arrivals := make(chan *neighbour, len(r.Leaders))
	go acceptChannels(ctx, r.listener, secret, func(c *channel) {
		for m, err := c.receive(); err == nil; m, err = c.receive() {
			if m.Kind == hello {
				c.send(message{Kind: hello, Census: r.census, Journalled: journalled})
				arrivals <- newNeighbour(c, m.Rank, timeout)
				return
			}
			c.send(message{Kind: clock, Time: host.Now()})
		}
		_ = c.conn.Close() // its leader has kept another, or has failed
	})

	for absent := slices.Clone(r.Leaders[1:]); len(absent) > 0; {
		select {
		case n := <-arrivals:
			r.neighbours = append(r.neighbours, n)
			absent = slices.DeleteFunc(absent, func(pe int) bool { return pe == n.rank })
		case <-ctx.Done():
			return fmt.Errorf("PE %d on %s has not reached PE 0 on %s within %v: %s", absent[0], r.hostName(absent[0]), r.Names[0], timeout, unreachableRemedy)
		}
	}
	return nil
}

// enlist connects to PE 0, and learns the census, whether the job keeps journals, and how
// far PE 0's clock is ahead.
func (r *leader) enlist(rank int, contact string, secret []byte, timeout time.Duration) (journalled bool, clockOffset time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	c, err := dialChannel(ctx, contact, secret)
	var m message
	if err == nil {
		clockOffset = host.ClockOffset(host.Now, func() time.Duration {
			c.send(message{Kind: clock})
			reading, _ := c.receive() // an error comes again below
			return reading.Time
		})
		c.send(message{Kind: hello, Rank: rank})
		m, err = c.receive()
	}
	if err != nil {
		name, _ := os.Hostname()
		return false, 0, fmt.Errorf("PE %d on %s cannot reach the host of PE 0 (%w): %s", rank, name, err, unreachableRemedy)
	}
	r.census, r.neighbours = m.Census, []*neighbour{newNeighbour(c, 0, timeout)}
	return m.Journalled, clockOffset, nil
}
