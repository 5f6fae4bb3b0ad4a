package profile

import (
	"math/rand/v2"
	"testing"
	"time"
)

// However often the period doubles, each sample must be the state at its own instant.
func TestSamplesKeepTheirInstants(t *testing.T) {
	type wait struct {
		from, to time.Duration
		peer     int
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s samples
		var waits []wait
		now := time.Duration(random.Int64N(1 << 60))
		s.start(now)
		for range 500 {
			from := now + time.Duration(random.Int64N(1<<20))
			now = from + time.Duration(random.Int64N(1<<random.IntN(28)))
			w := wait{from, now, random.IntN(9)}
			s.reach(w.to)
			s.markWaiting(w.from, w.to)
			s.attribute(w.from, w.to, w.peer)
			waits = append(waits, w)
		}
		for at := waits[0].from.Truncate(s.period); at < now; at += s.period {
			for waits[0].to <= at {
				waits = waits[1:]
			}
			want := computing
			if waits[0].from <= at {
				want = awaitsPE0 + state(waits[0].peer)
			}
			if got := s.at(at); got != want {
				t.Fatalf("seed %d: state %d at %d, want %d", seed, got, at, want)
			}
		}
	}
}
