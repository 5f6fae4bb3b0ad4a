package msg_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// The sender waits for each reply, so one goroutine that is not woken stops the test.
func TestManyGoroutinesWaitInEveryWay(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		goroutines := testkit.Rounds(1000)
		if pe.Rank() == 0 {
			pe.Barrier()
			for _, tag := range rand.New(rand.NewPCG(1, 2)).Perm(goroutines) {
				msg.Send(world, []int{tag}, other, tag)
				_, err := msg.Recv[int](world, nil, other, tag)
				testkit.Must(t, err)
			}
			return
		}
		ways := []func(buf []int, tag int) error{
			func(buf []int, tag int) error {
				_, err := msg.Recv(world, buf, other, tag)
				return err
			},
			func(buf []int, tag int) error { // two probes see one message
				var second sync.WaitGroup
				second.Go(func() { msg.Probe(world, other, tag) })
				status := msg.Probe(world, msg.AnySource, tag)
				second.Wait()
				_, err := msg.Recv(world, buf[:status.Count], status.Source, status.Tag)
				return err
			},
			func(buf []int, tag int) error {
				never := msg.Irecv[int](world, nil, other, goroutines)
				defer never.Cancel()
				_, _, err := msg.WaitAny(never, nil, msg.Irecv(world, buf, other, tag))
				return err
			},
			func(buf []int, tag int) error {
				r := msg.Irecv(world, buf, other, tag)
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(tag)*10*time.Microsecond)
				defer cancel()
				if _, err := r.WaitContext(ctx); !errors.Is(err, context.DeadlineExceeded) {
					return err
				}
				var second sync.WaitGroup // two goroutines wait for one request
				defer second.Wait()
				second.Go(func() { _, _ = r.Wait() })
				return msg.WaitAll(r)
			},
		}
		var all sync.WaitGroup
		for tag := range goroutines {
			all.Go(func() {
				buf := []int{-1}
				if err := ways[tag%len(ways)](buf, tag); err != nil || buf[0] != tag {
					t.Errorf("tag %d: got %d, %v", tag, buf[0], err)
				}
				msg.Send[int](world, nil, other, tag)
			})
		}
		pe.Barrier()
		all.Wait()
	})
}
