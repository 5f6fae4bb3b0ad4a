package main

import (
	"maps"
	"slices"
)

// The sides other than the peers.
const (
	ours     = "ours"
	oursC    = "ours-c"
	sealed   = "sealed" // ours between hosts, with encryption
	sealedC  = "sealed-c"
	limit    = "limit" // two bare processes, on one mapping or on libfabric
	channels = "channels"
	sockets  = "sockets"
)

func isPeer(side string) bool {
	return !slices.Contains([]string{ours, oursC, sealed, sealedC, limit, channels, sockets}, side)
}

// table is the result of a comparison, and the form of its JSON.
type table struct {
	PEs      int      `json:"pes"`
	Cores    int      `json:"cores"`
	Hosts    int      `json:"hosts"`
	Bound    bool     `json:"bound"` // each PE to a core
	Busy     bool     `json:"busy"`
	Rounds   int      `json:"rounds"`
	Sides    []string `json:"sides"`
	Rows     []*row   `json:"rows"`
	Failures []string `json:"failures,omitempty"` // of the peers' jobs
}

type row struct {
	Workload workload             `json:"workload"`
	Label    string               `json:"label"`
	Section  section              `json:"section"`
	Rounds   []map[string]float64 `json:"rounds"` // each side's nanoseconds, if it finished

	// The rest follows from Rounds.
	Nanoseconds map[string]float64 `json:"nanoseconds"`    // each side's median
	Best        string             `json:"best,omitempty"` // the peer with the least median
	Ours        ratio              `json:"best_over_ours,omitzero"`
	OursC       ratio              `json:"best_over_ours_c,omitzero"`
	Bare        ratio              `json:"ours_over_limit,omitzero"`
	Speedup     float64            `json:"speedup,omitempty"`   // Ours.Median
	SpeedupC    float64            `json:"speedup_c,omitempty"` // OursC.Median
}

// ratio sums up one side's time over another's, in the rounds that both finished.
type ratio struct {
	Median float64 `json:"median"`
	Least  float64 `json:"least"`
	Most   float64 `json:"most"`
	Rounds int     `json:"rounds"`
}

// add records a time. A side that has several ways to do a workload is scored by its best in the round.
func (r *row) add(round int, side string, nanoseconds float64) {
	for len(r.Rounds) <= round {
		r.Rounds = append(r.Rounds, map[string]float64{})
	}
	if old, ok := r.Rounds[round][side]; !ok || nanoseconds < old {
		r.Rounds[round][side] = nanoseconds
	}
}

// summarise chooses the best peer once for all rounds. Choosing in each would set our
// ordinary luck against the best luck of five.
func (r *row) summarise() {
	samples := map[string][]float64{}
	for _, round := range r.Rounds {
		for side, nanoseconds := range round {
			samples[side] = append(samples[side], nanoseconds)
		}
	}
	r.Nanoseconds, r.Best = map[string]float64{}, ""
	for _, side := range slices.Sorted(maps.Keys(samples)) {
		r.Nanoseconds[side] = median(samples[side])
		if isPeer(side) && (r.Best == "" || r.Nanoseconds[side] < r.Nanoseconds[r.Best]) {
			r.Best = side
		}
	}
	r.Ours, r.OursC, r.Bare = r.ratio(r.Best, ours), r.ratio(r.Best, oursC), r.ratio(ours, limit)
	r.Speedup, r.SpeedupC = r.Ours.Median, r.OursC.Median
}

// ratio returns side's time over other's, or zero if no round has both.
func (r *row) ratio(side, other string) ratio {
	var ratios []float64
	for _, round := range r.Rounds {
		if round[side] > 0 && round[other] > 0 {
			ratios = append(ratios, round[side]/round[other])
		}
	}
	if ratios == nil {
		return ratio{}
	}
	return ratio{median(ratios), slices.Min(ratios), slices.Max(ratios), len(ratios)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
