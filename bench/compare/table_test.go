package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// rowOf returns a row with each side's times by round. Zero is a round that the side did not finish.
func rowOf(t *testing.T, name string, times map[string][]float64) *row {
	rows, err := choose(name)
	if err != nil {
		t.Fatal(err)
	}
	for side, rounds := range times {
		for round, nanoseconds := range rounds {
			if nanoseconds > 0 {
				rows[0].add(round, side, nanoseconds)
			}
		}
	}
	rows[0].summarise()
	return rows[0]
}

func TestRatiosArePairedByRound(t *testing.T) {
	r := rowOf(t, "barrier", map[string][]float64{
		ours:    {10, 80, 20},
		oursC:   {30, 40, 0},
		limit:   {5, 80, 16},
		"ompi4": {30, 160, 80},
		"mpich": {1, 100, 100}, // the fastest in two rounds, but not by its median
	})
	if r.Best != "ompi4" || r.Nanoseconds[ours] != 20 {
		t.Errorf("the best peer is %s, and our time %v", r.Best, r.Nanoseconds[ours])
	}
	// The ratio of our median to the peer's would be 4.
	got, want := [...]ratio{r.Ours, r.OursC, r.Bare}, [...]ratio{{3, 2, 4, 3}, {2.5, 1, 4, 2}, {1.25, 1, 2, 3}}
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMarkdownOfASavedTable(t *testing.T) {
	text, err := json.Marshal(table{PEs: 2, Cores: 2, Hosts: 1, Rounds: 2, Bound: true, Failures: []string{"A peer failed."}, Rows: []*row{
		rowOf(t, "put_8B/reaimed", map[string][]float64{ours: {2, 4}, "oshmem4": {20, 20}}),
		rowOf(t, "allreduce_8B", map[string][]float64{ours: {100, 100}, oursC: {400, 400}, limit: {80, 80}, "ompi5": {200, 0}}),
		rowOf(t, "stencil", map[string][]float64{oursC: {2e8, 2e8}, "oshmem5": {1e8, 3e8}}),
		rowOf(t, "fetch_add/computing", map[string][]float64{ours: {999.9, 999.9}}),
	}})
	file := t.TempDir() + "/saved.json"
	if err != nil || os.WriteFile(file, text, 0o666) != nil {
		t.Fatal("cannot save the table: ", err)
	}
	saved, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	const want = `| Like for like | goshmem | best C | which | times as fast (range) |
|---|---|---|---|---|
| put_8B/retargeted | 3.00 ns | 20.0 ns | OSHMEM 4 | 7.50 (5.00–10.0) |
| allreduce_8B | 100 ns | 200 ns | Open MPI 5 | 2.00 (2.00–2.00) in 1 of 2 rounds |

| Whole program | our C library | best OSHMEM | which | times as fast (range) |
|---|---|---|---|---|
| stencil | 200 ms | 200 ms | OSHMEM 5 | 1.00 (0.50–1.50) |

| Variant | goshmem | best C | which | times as fast (range) |
|---|---|---|---|---|
| fetch_add/computing | 1.00 µs |  |  |  |

| From C | our C library | best other C | which | times as fast (range) |
|---|---|---|---|---|
| allreduce_8B | 400 ns | 200 ns | Open MPI 5 | 0.50 (0.50–0.50) in 1 of 2 rounds |

| Beside no library | goshmem | bare | our time over bare (range) |
|---|---|---|---|
| allreduce_8B | 100 ns | 80.0 ns | 1.25 (1.25–1.25) |

- PEs: 2, each bound to a core. Cores: 2. Hosts: 1. Rounds: 2.
- A time is the median of the rounds. A ratio is the median of the rounds' ratios, with the least and the greatest.
- The bare time for allreduce_8B is that of a barrier.
- A peer failed.
`
	if got := saved.markdown(); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := saved.text(); !strings.Contains(got, "[variants]") || !strings.Contains(got, "7.50 (5.00–10.0)") {
		t.Errorf("got\n%s", got)
	}
}
