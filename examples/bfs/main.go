// Bfs finds every vertex's distance from vertex 0 in a generated directed graph,
// one level at a time. Atomic min decides which PE has discovered a vertex.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

// graph computes its edges from a hash, so no PE need store them.
type graph struct{ vertices, degree int }

func (g graph) neighbour(vertex, edge int) int {
	hash := uint64(vertex*g.degree+edge+1) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>31) * 0xbf58476d1ce4e5b9
	return int((hash ^ hash>>29) % uint64(g.vertices))
}

func main() {
	var g graph
	pes := flag.Int("n", 4, "number of PEs")
	flag.IntVar(&g.vertices, "vertices", 1<<21, "number of vertices")
	flag.IntVar(&g.degree, "degree", 8, "edges out of each vertex")
	flag.Parse()
	if g.vertices < 1 || g.vertices > math.MaxInt32 || g.degree < 0 {
		log.SetFlags(0)
		log.Fatal("bfs: -vertices must be from 1 to 2^31-1, and -degree not negative")
	}
	pgas.Main(g.run, pgas.PEs(*pes))
}

const unreached = math.MaxInt32

func (g graph) run(pe *pgas.PE) error {
	distances := dist.NewArray[int32](pe, g.vertices, dist.Cyclic(1))
	for _, distance := range distances.Owned() {
		*distance = unreached
	}
	pe.Barrier()

	start := time.Now()
	reached, levels := g.search(pe, distances)
	elapsed := time.Since(start)
	if pe.Rank() != 0 {
		return nil
	}
	got := make([]int32, g.vertices)
	distances.Get(got, 0)
	for v, want := range g.searchAlone() {
		if got[v] != want {
			return fmt.Errorf("vertex %d is at distance %d and should be at %d", v, got[v], want)
		}
	}
	fmt.Printf("reached %d of %d vertices in %d levels: %.3f million edges/s\nverified\n",
		reached, g.vertices, levels, float64(reached*g.degree)/1e6/elapsed.Seconds())
	return nil
}

func (g graph) search(pe *pgas.PE, distances *dist.Array[int32]) (reached int, levels int32) {
	var frontier, found []int
	if pe.Rank() == 0 {
		atomics.Store(distances.At(0), 0)
		frontier = append(frontier, 0)
	}
	for ; ; levels++ {
		pe.Quiet()
		size := collective.ReduceValue(pe.World(), collective.Sum, len(frontier))
		if size == 0 {
			return reached, levels
		}
		reached += size
		for _, v := range frontier {
			for edge := range g.degree {
				// Exactly one PE sees the old value, and goes on from there.
				if w := g.neighbour(v, edge); atomics.FetchMin(distances.At(w), levels+1) == unreached {
					found = append(found, w)
				}
			}
		}
		frontier, found = balance(pe, frontier, found), found[:0]
	}
}

// balance spreads the caller's vertices evenly over the PEs, and returns its share.
func balance(pe *pgas.PE, buffer, vertices []int) []int {
	counts := make([]int, pe.Size())
	for rank := range counts {
		counts[rank] = (len(vertices) + rank) / pe.Size()
	}
	dealt, _ := collective.AllToAllV(pe.World(), buffer[:0], vertices, counts)
	return dealt
}

// searchAlone is the textbook search, to check against.
func (g graph) searchAlone() []int32 {
	distances := slices.Repeat([]int32{unreached}, g.vertices)
	distances[0] = 0
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		for edge := range g.degree {
			if w := g.neighbour(queue[0], edge); distances[w] == unreached {
				distances[w] = distances[queue[0]] + 1
				queue = append(queue, w)
			}
		}
	}
	return distances
}
