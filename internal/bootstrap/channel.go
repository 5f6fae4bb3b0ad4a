//go:build libfabric && cgo

package bootstrap

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/shm"
)

// A channel is the TCP connection between PE 0 and another leader. It carries none of the
// program's data. libfabric cannot do its work, since it does not report a peer's death,
// and may itself be what has failed.
type channel struct {
	conn    net.Conn
	decoder *gob.Decoder
	missed  atomic.Int32 // heartbeats, since bytes last came

	mu      sync.Mutex
	encoder *gob.Encoder
}

type messageKind int

const (
	heartbeat messageKind = iota
	hello                 // up: Rank. Down: Census and Journalled
	clock                 // up: a request. Down: Time
	addresses             // up: those of the host's PEs. Down: those of all
	query                 // asks for snapshots
	snapshots             // up: those of the host's PEs. Down: those of all
	leaving               // up: the leader has finalized, with Journals. Down: all have
	failure               // Status and Report
	reported              // down: PE 0 has printed the report, and wants the journals
)

type message struct {
	Kind       messageKind
	Rank       int
	Census     census
	Journalled bool
	Time       time.Duration
	Addresses  [][]byte
	Snapshots  []shm.Snapshot
	Journals   map[int][]byte
	Status     int
	Report     string
}

// send drops errors, since receive meets them too.
func (c *channel) send(m message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.encoder.Encode(m)
}

func (c *channel) receive() (m message, err error) {
	err = c.decoder.Decode(&m)
	return m, err
}

// Read is the decoder's source. Any bytes are a sign of life, however long their message.
func (c *channel) Read(p []byte) (int, error) {
	n, err := c.conn.Read(p)
	if n > 0 {
		c.missed.Store(0)
	}
	return n, err
}

const beatsPerTimeout = 8

// keepAlive sends heartbeats, and closes the channel if the other end is silent for the timeout.
// It counts ticks and not time, so that a job can be suspended as a whole.
func (c *channel) keepAlive(timeout time.Duration) {
	period := timeout / beatsPerTimeout
	go func() {
		for ; !c.fellSilent(); time.Sleep(period) {
			c.send(message{Kind: heartbeat})
		}
	}()
	for ; !c.fellSilent(); c.missed.Add(1) {
		time.Sleep(period)
	}
	_ = c.conn.Close() // nothing more would arrive
}

func (c *channel) fellSilent() bool { return c.missed.Load() > beatsPerTimeout }

// authenticate has each end prove that it knows the secret, before anything is decoded.
// The context bounds it, and all use of the channel until start-up lifts the deadline.
func authenticate(ctx context.Context, conn net.Conn, secret []byte, ourSide, theirSide byte) (*channel, error) {
	swap := func(ours []byte) ([]byte, error) {
		theirs := make([]byte, len(ours))
		_, err := conn.Write(ours)
		if err == nil {
			_, err = io.ReadFull(conn, theirs)
		}
		return theirs, err
	}
	prove := func(side byte, challenge []byte) []byte {
		mac := hmac.New(sha256.New, secret)
		mac.Write(append([]byte{side}, challenge...))
		return mac.Sum(nil)
	}

	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline) // fails only if closed
	ours := []byte(rand.Text())
	theirs, err := swap(ours)
	var proof []byte
	if err == nil {
		proof, err = swap(prove(ourSide, theirs))
	}
	if err == nil && !hmac.Equal(proof, prove(theirSide, ours)) {
		err = errors.New("another program answers there")
	}
	if err != nil {
		_ = conn.Close() // nothing of ours was sent
		return nil, err
	}
	c := &channel{conn: conn, encoder: gob.NewEncoder(conn)}
	c.decoder = gob.NewDecoder(c)
	return c, nil
}

const (
	listeningSide = 'l'
	dialingSide   = 'd'

	maxContact = 400 // what a PMI value has room for
)

// contactOf returns a listener's port and this host's addresses, with spaces between.
func contactOf(listener net.Listener) (string, error) {
	contact := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	all, err := net.InterfaceAddrs()
	for _, address := range all {
		if a, ok := address.(*net.IPNet); ok && a.IP.IsGlobalUnicast() && len(contact)+len(a.IP.String()) < maxContact {
			contact += " " + a.IP.String()
		}
	}
	return contact, err
}

// acceptChannels yields the connections that know the secret, until the listener is closed.
func acceptChannels(ctx context.Context, listener net.Listener, secret []byte, accepted func(*channel)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // strangers may hold all descriptors for a while
			continue
		}
		go func() {
			if c, err := authenticate(ctx, conn, secret, listeningSide, dialingSide); err == nil {
				accepted(c)
			}
		}()
	}
}

// dialChannel tries all the addresses of a contact at once, and keeps the first that answers.
func dialChannel(ctx context.Context, contact string, secret []byte) (*channel, error) {
	type attempt struct {
		*channel
		err error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	port, list, _ := strings.Cut(contact, " ")
	ips, attempts := strings.Fields(list), make(chan attempt)
	for _, ip := range ips {
		go func() {
			var c *channel
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ip, port))
			if err == nil {
				c, err = authenticate(ctx, conn, secret, dialingSide, listeningSide)
			}
			select {
			case attempts <- attempt{c, err}:
			case <-ctx.Done():
				if c != nil {
					_ = conn.Close() // nothing was sent
				}
			}
		}()
	}
	err := errors.New("it has no network address")
	for range ips {
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.channel, nil
			}
			err = a.err
		case <-ctx.Done():
			return nil, errors.New("no answer at " + strings.Join(ips, " or ") + " on port " + port)
		}
	}
	return nil, err
}
