package dist

import (
	"context"
	"fmt"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

// Service lets the members of a team call a function on each other, with a query of
// type Q, and get an answer of type A. Both may be any value. It is safe from any
// goroutine, and a member answers whatever its program is doing.
type Service[Q, A any] struct {
	endpoint *serviceEndpoint
	queries  codec.Codec[Q]
	answers  codec.Codec[A]
}

var newServiceKind = team.NewKind("dist.NewService")

// NewService is a collective call that starts a service. Each call to this member runs
// handle on a goroutine of its own, as in net/http, with the caller's rank in the team.
// Its context ends when the call is cancelled or handle returns. It may keep the query and
// make calls, but no collective call on a team that the program uses. Its panic fails the job.
//
// Another member may call before NewService has returned here. So if handle uses the
// result, or anything else that is set later, put a barrier before the first call.
func NewService[Q, A any](t *pgas.Team, handle func(ctx context.Context, from int, query Q) (A, error)) *Service[Q, A] {
	const call = "dist: NewService"
	parent := (*team.Team)(t).Check(call)
	s := &Service[Q, A]{queries: codec.For[Q](call), answers: codec.For[A](call)}
	if handle == nil {
		panic(call + ": nil handler")
	}
	label := name(fmt.Sprintf("Service[%v, %v]", s.queries, s.answers))
	parent.Begin(newServiceKind, nil, team.Args{A: int(s.queries.Layout()), B: int(s.answers.Layout())}, 0)
	parent.Detail(label)
	defer parent.End()
	var err error
	s.endpoint, err = openService(parent, label, func(ctx context.Context, from int, encoded []byte) ([]byte, error) {
		query, err := decodeValue(s.queries, "query", encoded)
		if err != nil {
			return nil, err
		}
		answer, err := handle(ctx, from, query)
		if err != nil {
			return nil, err
		}
		return encodeValue(s.answers, "answer", answer)
	})
	if err != nil {
		panic(fmt.Sprintf("%s: %v", call, err))
	}
	return s
}

// Call sends a copy of query to the member of rank to, which may be the caller, and waits
// for its handler's answer. The handler's error comes as collective.FirstError's does, with
// "PE 2: " in front and a zero answer. When ctx ends, Call returns ctx.Err() at once, and
// cancels the handler's context.
//
// A member may have 1024 calls whose handlers have not ended, cancelled ones included, and
// further calls wait for room. A handler should pass on its own context, or one made from it:
// such a call never waits for room, so that nested calls cannot deadlock.
func (s *Service[Q, A]) Call(ctx context.Context, to int, query Q) (answer A, err error) {
	if s == nil {
		panic("dist: Call: nil Service: if this is its handler, put a barrier between NewService and the first call")
	}
	if size := len(s.endpoint.outboxes); to < 0 || to >= size {
		panic(fmt.Sprintf("dist: Call: no rank %d in a team of %d", to, size))
	}
	encoded, err := s.endpoint.call(ctx, to, func() ([]byte, error) { return encodeValue(s.queries, "query", query) })
	if err != nil {
		return answer, err
	}
	return decodeValue(s.answers, "answer", encoded)
}

// Close is a collective call that serves until every member has called it and no call is
// left, cancelled ones included. Once all have called it, only its own handlers may start calls,
// by passing on their contexts. Other calls, and a second Close, return an error that is fs.ErrClosed.
//
// A program need not call Close: the end of the job cancels the contexts of any handlers,
// and then closes the service. Do not defer it. It gives up on a deadlock, and during a panic,
// as pario's does, but a Call counts as progress: a PE that is returning an error would wait
// for every call. A handler that is to close its service must start a goroutine for that.
func (s *Service[Q, A]) Close() error { return s.endpoint.Close() }

func encodeValue[T any](c codec.Codec[T], what string, value T) ([]byte, error) {
	encoded, err := c.Append(nil, &value)
	if err != nil {
		return nil, fmt.Errorf("dist: cannot send this %s: %w", what, err)
	}
	return encoded, nil
}

func decodeValue[T any](c codec.Codec[T], what string, encoded []byte) (value T, err error) {
	if _, err := c.Decode(encoded, &value); err != nil {
		var zero T
		return zero, fmt.Errorf("dist: cannot receive this %s: %w", what, err)
	}
	return value, nil
}
