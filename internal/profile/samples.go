package profile

import "time"

// samples holds a PE's states at the multiples of a period, a power of two nanoseconds, so
// that all PEs sample the same instants. Whenever it is full, the period doubles.
type samples struct {
	period time.Duration
	first  int // the instant of states[0], in periods
	states [8192]state
}

// state is what a PE was doing at an instant.
type state uint16

const (
	computing     state = iota
	inCall              // waiting, in a call that has not yet said for whom
	awaitsUnknown       // and one that could not say
	awaitsPE0           // and so on
)

func (s *samples) start(now time.Duration) {
	s.period = 1 << 10
	s.first = s.next(now)
}

// next returns the first instant that is not before t, in periods.
func (s *samples) next(t time.Duration) int { return int((t + s.period - 1) / s.period) }

// reach makes room for the instants before t.
func (s *samples) reach(t time.Duration) {
	for t > time.Duration(s.first+len(s.states))*s.period {
		odd, half := s.first%2, len(s.states)/2
		for i := range half {
			s.states[i] = s.states[2*i+odd]
		}
		clear(s.states[half:])
		s.period, s.first = 2*s.period, (s.first+odd)/2
	}
}

func (s *samples) between(from, to time.Duration) []state {
	return s.states[s.next(from)-s.first : s.next(to)-s.first]
}

func (s *samples) markWaiting(from, to time.Duration) {
	states := s.between(from, to)
	for i := range states {
		states[i] = inCall
	}
}

// attribute notes whom a call waited for. Where calls overlap, the first to return
// counts, since it is what let the PE go on.
func (s *samples) attribute(from, to time.Duration, awaited int) {
	found := awaitsUnknown
	if awaited != None {
		found = awaitsPE0 + state(awaited)
	}
	states := s.between(from, to)
	for i := range states {
		if states[i] == inCall {
			states[i] = found
		}
	}
}

// at returns the state at a multiple of the period.
func (s *samples) at(t time.Duration) state {
	if s.period == 0 { // the PE never joined
		return computing
	}
	if i := int(t/s.period) - s.first; 0 <= i && i < len(s.states) {
		return s.states[i]
	}
	return computing
}
