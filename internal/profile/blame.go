package profile

import (
	"slices"
	"time"
)

// To find who holds a job up, it is not enough to add up whom each call waited for: in a
// ring, all wait for their neighbours. So the profile samples the wait-for graph, and at
// each instant follows the chain of waiting PEs to one that was computing.
//
// In a pipeline that one may be only passing a delay on: it started late because of a slower
// PE, which is still computing. The blame then goes to the slower one, but for no more of the
// waiter's time than it has cost the one between them.

// blamer goes through the samples in order.
type blamer struct {
	states []state        // by PE, at this instant
	causes []int          // likewise; None if unknown
	latest []int          // by PE: the cause of its latest waiting
	cost   map[[2]int]int // by waiter and cause: the samples so far
}

const notFollowed = None - 1

// blame counts the samples in which a PE waited, and those that each PE was the cause of.
func blame(journals []Journal) (waited int, caused []int) {
	pes, period, last := len(journals), time.Duration(1), time.Duration(0)
	for _, j := range journals {
		period, last = max(period, j.samples.period), max(last, j.latest)
	}
	b := blamer{make([]state, pes), make([]int, pes), slices.Repeat([]int{None}, pes), map[[2]int]int{}}
	caused = make([]int, pes)
	for t := firstOpened(journals).Truncate(period); t < last; t += period {
		for pe, j := range journals {
			b.states[pe], b.causes[pe] = j.samples.at(t), notFollowed
		}
		for pe, s := range b.states {
			if s == computing {
				continue
			}
			waited++
			if cause := b.causeOf(pe); cause != None {
				caused[cause]++
				b.latest[pe] = cause
				b.cost[[2]int{pe, cause}]++
			}
		}
	}
	return waited, caused
}

// causeOf returns the PE that a waiting one is held up by, or None. A chain that runs in a
// circle has no cause: those PEs are exchanging data, or are on their way out of their calls.
func (b *blamer) causeOf(pe int) int {
	if b.causes[pe] != notFollowed {
		return b.causes[pe]
	}
	b.causes[pe] = None
	if b.states[pe] < awaitsPE0 {
		return None
	}
	switch awaited := int(b.states[pe] - awaitsPE0); {
	case b.states[awaited] != computing:
		b.causes[pe] = b.causeOf(awaited)
	case b.passesDelayOn(awaited, pe):
		b.causes[pe] = b.latest[awaited]
	default:
		b.causes[pe] = awaited
	}
	return b.causes[pe]
}

func (b *blamer) passesDelayOn(pe, to int) bool {
	slower := b.latest[pe]
	return slower != None && b.states[slower] == computing && b.cost[[2]int{to, slower}] < b.cost[[2]int{pe, slower}]
}
