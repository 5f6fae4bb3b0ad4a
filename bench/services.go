//go:build netrpc

// Linking net/rpc doubles the program, which start_to_exit would then time. Hence the tag.

package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"net"
	"net/rpc"
	"os"
	"slices"
	"sync"

	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

func init() { suites["services"] = services }

// services times dist.Service against net/rpc, and dist.SortFunc against a stable sort on
// one core, which takes too long to repeat in turns. The time is for one call, or one item.
func services() []workload {
	return []workload{
		{name: "call", bytes: len(callBody{}), runs: 1, setUp: calls(1, 4000, dialService), baseline: calls(1, 4000, dialNetRPC)},
		{name: "call_64", bytes: len(callBody{}), runs: 1, setUp: calls(64, 200, dialService), baseline: calls(64, 200, dialNetRPC)},
		{name: "sort/one_core", bytes: 8, runs: 1, setUp: sortOnOneCore},
		{name: "sort", bytes: 8, runs: 1, setUp: sortOnAll},
	}
}

// callBody is a query or an answer.
type callBody = [64]byte

func answerTo(query callBody) callBody {
	query[len(query)-1]++
	return query
}

// calls times goroutines on PE 0 that each call the last PE so many times in turn. The
// other PEs wait in a collective. A run is long, so that how that wait begins matters little.
func calls(goroutines, each int, dial func(*fixture) (call func(callBody) (callBody, error))) func(*fixture) loop {
	return func(f *fixture) loop {
		call, errs := dial(f), make([]error, goroutines)
		if f.me != 0 {
			return idle
		}
		if f.quick {
			each = 2
		}
		return loop{
			ops: goroutines * each,
			run: func(runs int) {
				var callers sync.WaitGroup
				for g := range goroutines {
					callers.Go(func() {
						for run := 0; run < runs*each && errs[g] == nil; run++ {
							query := callBody{byte(g), byte(run)}
							answer, err := call(query)
							if err != nil || answer != answerTo(query) {
								errs[g] = cmp.Or(err, errors.New("a call got the wrong answer"))
							}
						}
					})
				}
				callers.Wait()
			},
			check: func() error { return cmp.Or(errs...) },
		}
	}
}

func dialService(f *fixture) func(callBody) (callBody, error) {
	s := dist.NewService(f.world, func(_ context.Context, _ int, query callBody) (callBody, error) { return answerTo(query), nil })
	f.cleanups = append(f.cleanups, func() { exitOn(s.Close()) })
	return func(query callBody) (callBody, error) { return s.Call(context.Background(), f.n-1, query) }
}

// rpcServer takes slices, which package gob encodes at once. It would take an array byte by byte.
type rpcServer struct{}

func (rpcServer) Answer(query []byte, answer *[]byte) error {
	body := answerTo(callBody(query))
	*answer = body[:]
	return nil
}

// dialNetRPC connects PE 0 to the last PE: by loopback on one host, and else by that host's name.
func dialNetRPC(f *fixture) func(callBody) (callBody, error) {
	host, err := os.Hostname()
	exitOn(err)
	hosts := collective.CollectValue(f.world, host)
	if hosts[0] == hosts[f.n-1] {
		host = "127.0.0.1"
	}
	var address string
	if f.me == f.n-1 {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		exitOn(err)
		address = listener.Addr().String()
		go serveOneConnection(listener)
	}
	address = collective.BroadcastValue(f.world, address, f.n-1)
	if f.me != 0 {
		return nil
	}
	client, err := rpc.Dial("tcp", address)
	exitOn(err)
	f.cleanups = append(f.cleanups, func() { exitOn(client.Close()) })
	return func(query callBody) (answer callBody, err error) {
		reply := answer[:0]
		err = client.Call("Bench.Answer", query[:], &reply)
		copy(answer[:], reply)
		return answer, err
	}
}

func serveOneConnection(listener net.Listener) {
	server := rpc.NewServer()
	connection, err := listener.Accept()
	exitOn(errors.Join(err, listener.Close(), server.RegisterName("Bench", rpcServer{})))
	server.ServeConn(connection)
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// sortInput returns one PE's share of 10 million random integers.
func sortInput(f *fixture, part int) []int {
	random, items := rand.New(rand.NewPCG(3, uint64(part))), make([]int, 10_000_000/f.n)
	if f.quick {
		items = items[:1000]
	}
	for i := range items {
		items[i] = random.Int()
	}
	return items
}

func sortOnOneCore(f *fixture) loop {
	if f.me != 0 {
		return idle
	}
	var items, sorted []int
	for part := range f.n {
		items = append(items, sortInput(f, part)...)
	}
	return loop{
		ops: len(items),
		run: func(runs int) {
			for range runs {
				sorted = append(sorted[:0], items...)
				slices.SortStableFunc(sorted, cmp.Compare)
			}
		},
		check: func() error { return expect("being sorted", true, slices.IsSorted(sorted)) },
	}
}

func sortOnAll(f *fixture) loop {
	items := sortInput(f, f.me)
	var part []int
	return loop{
		ops: len(items) * f.n,
		run: func(runs int) {
			for range runs {
				part = dist.SortFunc(f.world, items, cmp.Compare)
				f.Barrier() // so that PE 0 times the slowest
			}
		},
		check: func() error {
			all, sum := collective.Collect(f.world, nil, part), 0
			for _, item := range items {
				sum += item
			}
			for _, item := range part {
				sum -= item
			}
			return cmp.Or(expect("being sorted", true, slices.IsSorted(all)),
				expect("the difference of the sums", 0, collective.ReduceValue(f.world, collective.Sum, sum)))
		},
	}
}
