package cluster

import (
	"encoding/gob"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A conn is one end of the connection between the coordinator and a supervisor.
//
// It ends when the other end has been silent for a timeout, since neither a cut link nor a
// frozen host closes anything. Both ends send heartbeats, so only those two are silent.
type conn struct {
	in    io.Reader
	out   io.Writer
	heard atomic.Bool // since the last heartbeat was due
	inbox chan message

	done chan struct{}
	err  error // why it ended; set before done is closed
	once sync.Once

	mu     sync.Mutex
	queue  []message
	queued chan struct{}
}

var errSilent = errors.New("the other end is silent")

const heartbeatsPerTimeout = 10

// newConn starts the timeout. No message passes until open.
func newConn(in io.Reader, out io.Writer, timeout time.Duration) *conn {
	c := &conn{in: in, out: out, inbox: make(chan message), done: make(chan struct{}), queued: make(chan struct{}, 1)}
	go c.beat(timeout / heartbeatsPerTimeout)
	return c
}

// beat counts ticks and not time, so that a pause of this process is not blamed on the other.
func (c *conn) beat(interval time.Duration) {
	ticks := time.Tick(interval)
	for missed := 0; missed < heartbeatsPerTimeout; {
		select {
		case <-c.done:
			return
		case <-ticks:
		}
		c.send(heartbeat{})
		missed++
		heard := c.heard.Swap(false)
		if heard {
			missed = 0
		}
	}
	c.end(errSilent)
}

// Read takes any byte as a sign of life, since a long message holds up the heartbeats.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.heard.Store(true)
	return n, err
}

// open starts to pass messages. The reader from is c, or a buffer of it.
func (c *conn) open(from io.Reader) {
	go func() { c.end(c.decode(gob.NewDecoder(from))) }()
	go c.encode(gob.NewEncoder(c.out))
}

func (c *conn) decode(from *gob.Decoder) error {
	for {
		var m message
		if err := from.Decode(&m); err != nil {
			return err
		}
		if _, ok := m.(heartbeat); ok {
			continue
		}
		select {
		case c.inbox <- m:
		case <-c.done:
			return nil
		}
	}
}

// encode leaves a failed write for decode to notice, after the other end's last messages.
func (c *conn) encode(to *gob.Encoder) {
	for {
		select {
		case <-c.queued:
		case <-c.done:
			return
		}
		c.mu.Lock()
		batch := c.queue
		c.queue = nil
		c.mu.Unlock()
		for _, m := range batch {
			if to.Encode(&m) != nil {
				return
			}
		}
	}
}

// send never blocks, so that one frozen host cannot hold up the others. The protocol bounds the queue.
func (c *conn) send(m message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, m)
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

// receive returns nil once the connection has ended.
func (c *conn) receive() message {
	m, _ := await(c, c.inbox)
	return m
}

// await receives from a channel, unless the connection ends first.
func await[T any](c *conn, from <-chan T) (value T, ok bool) {
	select {
	case value = <-from:
		return value, true
	case <-c.done:
		return value, false
	}
}

func (c *conn) end(err error) {
	c.once.Do(func() {
		c.err = err
		close(c.done)
	})
}
