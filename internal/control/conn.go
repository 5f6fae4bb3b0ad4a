package control

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
)

// Conn carries messages, requests and their replies both ways over a stream.
//
// It ends when the other end has been silent for a timeout, since neither a cut link nor a frozen
// host closes anything. Both ends send heartbeats, so only those two are silent. A stream with a
// method Alive() bool is asked at each heartbeat whether it has seen other signs of life since.
type Conn struct {
	stream  io.ReadWriteCloser
	heard   atomic.Bool  // since the last heartbeat was due
	timeout atomic.Int64 // a duration
	excused atomic.Bool  // no silence counts
	silence atomic.Int64 // a duration, in whole heartbeats
	queued  chan struct{}
	ended   context.Context // its cause is ErrEnded, ErrSilent or the stream's error
	end     context.CancelCauseFunc

	mu          sync.Mutex
	queue       []envelope
	requests    uint64
	calls       map[uint64]chan Message
	saidGoodbye bool
}

// A Message is a value of a type that is registered with package gob, or nil.
type Message any

// An empty envelope is a heartbeat. Requests are numbered, so that a late reply answers no other.
type envelope struct {
	Body             Message
	Request, ReplyTo uint64
	Goodbye          bool
}

// ErrSilent ends a Conn whose timeout has passed.
var ErrSilent = errors.New("the other end is silent")

// ErrEnded ends a Conn after a goodbye, and a spoke's wait for the other hosts once the job has ended.
var ErrEnded = errors.New("the job has ended")

var errLate = errors.New("no reply came in time")

// NoLimit is for a Call that waits as long as its connection lasts.
const NoLimit time.Duration = math.MaxInt64

// SuspectAfter is how long a silence lasts before the user is told of it.
const SuspectAfter = 10 * time.Second

// HeartbeatInterval returns the time between heartbeats for a timeout.
func HeartbeatInterval(timeout time.Duration) time.Duration { return min(timeout/10, time.Second) }

// Pipe returns the ends of a stream within this process, for a hub's own host. Neither can be silent.
func Pipe() (hubsEnd, spokesEnd io.ReadWriteCloser) {
	a, b := net.Pipe()
	return ownStream{a}, ownStream{b}
}

type ownStream struct{ net.Conn }

func (ownStream) Alive() bool { return true }

func newConn(stream io.ReadWriteCloser, timeout time.Duration) *Conn {
	c := &Conn{stream: stream, queued: make(chan struct{}, 1), calls: map[uint64]chan Message{}}
	c.ended, c.end = context.WithCancelCause(context.Background())
	c.timeout.Store(int64(timeout))
	context.AfterFunc(c.ended, func() { _ = stream.Close() }) // nothing more matters
	return c
}

// serve starts to pass messages. Each request gets a goroutine, and handle's result is the reply.
// Other messages are handled in order, and must not block. A long silence calls suspect once.
func (c *Conn) serve(handle func(Message) Message, suspect func()) {
	go c.beat(HeartbeatInterval(time.Duration(c.timeout.Load())), suspect)
	go c.write()
	go func() { c.end(c.read(handle)) }()
}

// beat counts ticks and not time, so that a pause of this process is not blamed on the other.
func (c *Conn) beat(interval time.Duration, suspect func()) {
	witness, hasWitness := c.stream.(interface{ Alive() bool })
	for ticks := time.Tick(interval); ; {
		select {
		case <-c.ended.Done():
			return
		case <-ticks:
		}
		c.post(envelope{})
		silence := time.Duration(c.silence.Add(int64(interval)))
		timeout, heard := time.Duration(c.timeout.Load()), c.heard.Swap(false)
		switch {
		case hasWitness && witness.Alive(), heard, c.excused.Load():
			c.silence.Store(0)
		case silence >= timeout:
			c.end(ErrSilent)
		case silence >= SuspectAfter && silence-interval < SuspectAfter:
			go suspect()
		}
	}
}

// listener takes any byte as a sign of life, since a long message holds up the heartbeats.
type listener struct{ *Conn }

func (l listener) Read(p []byte) (int, error) {
	n, err := l.stream.Read(p)
	l.heard.Store(true)
	return n, err
}

func (c *Conn) read(handle func(Message) Message) error {
	for from := gob.NewDecoder(listener{c}); ; {
		var e envelope
		err := from.Decode(&e)
		c.mu.Lock()
		call, saidGoodbye := c.calls[e.ReplyTo], c.saidGoodbye
		c.mu.Unlock()
		switch {
		case e.Goodbye, err != nil && saidGoodbye:
			return ErrEnded
		case err != nil:
			return err
		case call != nil:
			call <- e.Body
		case e.Request != 0:
			go func() { c.post(envelope{Body: handle(e.Body), ReplyTo: e.Request}) }()
		case e.ReplyTo == 0 && e.Body != nil:
			handle(e.Body)
		}
	}
}

// write leaves a failure for read to notice, after the other end's last messages.
func (c *Conn) write() {
	for to := gob.NewEncoder(c.stream); ; {
		select {
		case <-c.queued:
		case <-c.ended.Done():
			return
		}
		c.mu.Lock()
		batch := c.queue
		c.queue = nil
		c.mu.Unlock()
		for _, e := range batch {
			if to.Encode(&e) != nil {
				return
			}
		}
	}
}

// post never blocks, so that one frozen host cannot hold up the others.
func (c *Conn) post(e envelope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	isHeartbeat := e.Body == nil && e.ReplyTo == 0 && !e.Goodbye
	if c.ended.Err() == nil && (!isHeartbeat || len(c.queue) == 0) {
		c.queue, c.saidGoodbye = append(c.queue, e), c.saidGoodbye || e.Goodbye
	}
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

// Excuse says whether the other end's process is meant to be stopped, so that no silence counts.
func (c *Conn) Excuse(excused bool) { c.excused.Store(excused) }

// LimitSilence ends any excuse, and shortens the timeout unless that is shorter already.
func (c *Conn) LimitSilence(limit time.Duration) {
	c.Excuse(false)
	c.timeout.Store(min(c.timeout.Load(), int64(limit)))
}

// Send passes on a message that needs no reply. It never blocks.
func (c *Conn) Send(m Message) { c.post(envelope{Body: m}) }

// Call sends a request and returns its reply, unless the connection ends or a limit passes first.
func (c *Conn) Call(m Message, limit time.Duration) (Message, error) {
	reply := make(chan Message, 1)
	c.mu.Lock()
	c.requests++
	number := c.requests
	c.calls[number] = reply
	c.mu.Unlock()

	c.post(envelope{Body: m, Request: number})
	select {
	case m := <-reply:
		reply <- m
	case <-c.ended.Done():
	case <-time.After(limit):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, number)
	if len(reply) > 0 { // even if the end came with it
		return <-reply, nil
	}
	return nil, cmp.Or(context.Cause(c.ended), errLate)
}

// Close says goodbye, after all that was sent before. The other end then closes the stream.
func (c *Conn) Close() { c.post(envelope{Goodbye: true}) }

// Wait blocks until the connection has ended. It returns nil after a goodbye from either end.
func (c *Conn) Wait() error {
	<-c.ended.Done()
	if err := context.Cause(c.ended); !errors.Is(err, ErrEnded) {
		return err
	}
	return nil
}

// Loss waits for the end of the connection, and describes it as the loss of the host at the other end.
func (c *Conn) Loss(host string) failure.Failure {
	if errors.Is(c.Wait(), ErrSilent) {
		return failure.Failure{Kind: failure.Silent, Host: host, Status: 1, Detail: time.Duration(c.timeout.Load()).String()}
	}
	return failure.Failure{Kind: failure.Disconnected, Host: host, Status: 1}
}
