package msg_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// The model test posts only a few receives at a time. This one posts enough to be hashed.
func TestOldestOfManyPostedReceivesIsServed(t *testing.T) {
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) {
		type receive struct {
			tag     int
			request *msg.Request
		}
		const tags = 300
		world, random := pe.World(), rand.New(rand.NewPCG(1, 2))
		var posted []receive
		for range 3000 {
			from, tag := []int{0, msg.AnySource}[random.IntN(2)], random.IntN(tags)
			if random.IntN(50) == 0 {
				tag = msg.AnyTag
			}
			posted = append(posted, receive{tag, msg.Irecv[int](world, nil, from, tag)})
		}
		for len(posted) > 0 {
			i := random.IntN(len(posted))
			if tag := max(posted[i].tag, 0); random.IntN(10) > 0 {
				i = slices.IndexFunc(posted, func(r receive) bool { return r.tag == tag || r.tag == msg.AnyTag })
				msg.Send[int](world, nil, 0, tag)
				testkit.Equal(t, "served", posted[i].request.Test(), true)
			} else {
				testkit.Equal(t, "canceled", posted[i].request.Cancel(), true)
			}
			posted = slices.Delete(posted, i, i+1)
		}
	})
}

// BenchmarkOutOfOrder matches a batch of messages in the reverse of their order.
func BenchmarkOutOfOrder(b *testing.B) {
	sendAll := func(world *pgas.Team, n int) (sends []*msg.Request) {
		for tag := range n {
			sends = append(sends, msg.Isend[int](world, nil, 1, tag))
		}
		return sends
	}
	unexpected := func(from int, probe bool) func(*pgas.Team, int) {
		return func(world *pgas.Team, n int) {
			world.Barrier()
			for tag := n - 1; tag >= 0; tag-- {
				if probe {
					msg.Probe(world, from, tag)
				}
				_, _ = msg.Recv[int](world, nil, from, tag)
			}
		}
	}
	posted := func(from int) func(*pgas.Team, int) {
		return func(world *pgas.Team, n int) {
			var receives []*msg.Request
			for tag := n - 1; tag >= 0; tag-- {
				receives = append(receives, msg.Irecv[int](world, nil, from, tag))
			}
			world.Barrier()
			_ = msg.WaitAll(receives...)
		}
	}
	goroutines := func(world *pgas.Team, n int) {
		var all sync.WaitGroup
		for tag := range n {
			all.Go(func() { _, _ = msg.Recv[int](world, nil, 0, n-1-tag) })
		}
		world.Barrier()
		all.Wait()
	}
	for _, c := range []struct {
		name    string
		receive func(*pgas.Team, int)
	}{
		{"unexpected", unexpected(0, false)}, {"probed-any-source", unexpected(msg.AnySource, true)},
		{"posted", posted(0)}, {"posted-any-source", posted(msg.AnySource)}, {"goroutines", goroutines},
	} {
		for _, n := range []int{10000, 100000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				pgastest.Run(b, 2, func(b *testing.B, pe *pgas.PE) {
					b.ResetTimer()
					for range b.N {
						if pe.Rank() == 0 {
							pe.Barrier()
							testkit.Must(b, msg.WaitAll(sendAll(pe.World(), n)...))
						} else {
							c.receive(pe.World(), n)
						}
						pe.Barrier()
					}
				})
			})
		}
	}
}
