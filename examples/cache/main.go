// Cache is a sharded cache. Each key has an owner, which computes its value once and
// keeps it. Here the value is the number of Collatz steps from the key down to 1, so an
// owner asks the cache for the next key's value, which another PE may own.
package main

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

func main() {
	pes, keys := flag.Int("n", 4, "number of PEs"), flag.Int("keys", 2000, "number of keys that each PE asks for")
	flag.Parse()
	pgas.Main(func(pe *pgas.PE) error { return run(pe.World(), *keys) }, pgas.PEs(*pes))
}

func next(n int) int {
	if n%2 == 0 {
		return n / 2
	}
	return 3*n + 1
}

func run(world *pgas.Team, keys int) error {
	var shard sync.Map // from a key to a function that returns its value
	var misses atomic.Int64
	var cache *dist.Service[int, int]
	get := func(ctx context.Context, key int) (int, error) { return cache.Call(ctx, key%world.Size(), key) }
	cache = dist.NewService(world, func(ctx context.Context, _, key int) (int, error) {
		if key == 1 {
			return 0, nil
		}
		value, _ := shard.LoadOrStore(key, sync.OnceValues(func() (int, error) { // calls for one key share the work
			misses.Add(1)
			steps, err := get(context.WithoutCancel(ctx), next(key)) // or else one cancelled call would spoil the value for all
			return steps + 1, err
		}))
		return value.(func() (int, error))()
	})
	world.Barrier() // handlers use cache, so it must be set on every PE

	visited := map[int]bool{}
	for key := 1; key <= keys; key++ {
		got, err := get(context.Background(), key)
		if err != nil {
			return err
		}
		want := 0
		for n := key; n != 1; n = next(n) {
			want, visited[n] = want+1, true
		}
		if got != want {
			return fmt.Errorf("the cache says %d steps from %d, and there are %d", got, key, want)
		}
	}
	world.Barrier() // PEs go on answering while they wait
	computed := int(collective.ReduceValue(world, collective.Sum, misses.Load()))
	if computed != len(visited) {
		return fmt.Errorf("%d values were computed for %d keys", computed, len(visited))
	}
	if world.Rank() == 0 {
		fmt.Printf("%d values, each computed once\nverified\n", computed)
	}
	return nil
}
