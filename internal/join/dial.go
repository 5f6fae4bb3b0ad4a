package join

import (
	"context"
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/control/mtls"
)

// A dialer knocks at the job's address.
type dialer struct {
	address  string
	tls      *tls.Config
	greeting greeting
	lastErr  atomic.Pointer[error] // of the attempts so far
}

// dial tries until a server answers, the other end proves to lack the secret, or the context ends.
// Its pauses grow with the wait, so nodes that start together lose little time, and a long wait is no load.
func (d *dialer) dial(ctx context.Context) (*tls.Conn, answer, error) {
	for start := time.Now(); ; {
		conn, a, err := d.try(ctx)
		if err == nil || errors.Is(err, mtls.ErrStranger) || ctx.Err() != nil {
			return conn, a, err
		}
		d.lastErr.Store(&err)
		select {
		case <-ctx.Done():
		case <-time.After(min(2*time.Millisecond+time.Since(start)/8, time.Second)):
		}
	}
}

// connectLimit ends an attempt that gets no reply, so that the name is looked up again: it may have led to a host that is gone.
const connectLimit = 8 * time.Second

func (d *dialer) try(ctx context.Context) (conn *tls.Conn, a answer, err error) {
	connecting, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	conn, err = mtls.Dial(connecting, []string{d.address}, d.tls, 0)
	if err != nil {
		return nil, a, err
	}
	// The answer has no such limit, since the server may have admitted us.
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = d.greeting.write(conn); err == nil {
		a, err = readAnswer(conn)
	}
	if !keep() {
		err = ctx.Err()
	}
	if err != nil || a.refusal.Status != 0 {
		_ = conn.Close() // nothing more is to be said
	}
	return conn, a, err
}
