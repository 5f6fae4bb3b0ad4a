package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// The sides other than the C implementations.
const (
	ours     = "ours"
	oursC    = "ours-c"
	limit    = "limit" // two bare processes on one mapping
	channels = "channels"
	sockets  = "sockets"
)

type table struct {
	PEs   int      `json:"pes"`
	Cores int      `json:"cores"`
	Sides []string `json:"sides"`
	Rows  []*row   `json:"rows"`
}

type row struct {
	Workload    string             `json:"workload"`
	Nanoseconds map[string]float64 `json:"nanoseconds"`
	Speedup     float64            `json:"speedup,omitempty"`   // the best C implementation's time over ours
	SpeedupC    float64            `json:"speedup_c,omitempty"` // and over that of our C library
}

func (t *table) row(workload string) *row {
	i := slices.IndexFunc(t.Rows, func(r *row) bool { return r.Workload == workload })
	if i < 0 {
		i, t.Rows = len(t.Rows), append(t.Rows, &row{Workload: workload, Nanoseconds: map[string]float64{}})
	}
	return t.Rows[i]
}

func (t *table) add(side string, times []timing, keepWorst bool) {
	if !slices.Contains(t.Sides, side) {
		t.Sides = append(t.Sides, side)
	}
	for _, time := range times {
		cells := t.row(time.workload).Nanoseconds
		if old, ok := cells[side]; !ok || time.nanoseconds > old == keepWorst {
			cells[side] = time.nanoseconds
		}
	}
}

// counterpart returns the C workload to compare with one of ours that has no exact
// equivalent, and a substring that selects the implementations to take it from.
func counterpart(workload string) (name, sides string) {
	switch base, variant, _ := strings.Cut(workload, "/"); {
	case variant == "private": // MPI's buffers are always private
		return base, "mpi"
	case variant == "private/rewritten":
		return base + "/rewritten", "mpi"
	case variant == "reaimed":
		return base, "shmem"
	case workload == "pingpong":
		return "ring_hop", "mpi"
	}
	return workload, ""
}

// withCounterparts adds to a list for -only the C rows that its workloads are compared with.
func withCounterparts(only string) string {
	names := strings.Split(only, ",")
	for _, workload := range names {
		if name, _ := counterpart(workload); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

func (t *table) finish() {
	for _, r := range t.Rows {
		name, sides := counterpart(r.Workload)
		for side, nanoseconds := range t.row(name).Nanoseconds {
			if strings.Contains(side, sides) {
				r.Nanoseconds[side] = nanoseconds
			}
		}
		r.Speedup, r.SpeedupC = r.speedup(ours), r.speedup(oursC)
	}
	t.Rows = slices.DeleteFunc(t.Rows, func(r *row) bool { return r.Nanoseconds[ours] == 0 })
}

// speedup returns the best other C implementation's time over a side's, or 0 if either is missing.
func (r *row) speedup(side string) (ratio float64) {
	own, ok := r.Nanoseconds[side]
	for other, nanoseconds := range r.Nanoseconds {
		if ok && !slices.Contains([]string{ours, oursC, limit, channels, sockets}, other) && (ratio == 0 || nanoseconds/own < ratio) {
			ratio = nanoseconds / own
		}
	}
	return ratio
}

func (t *table) print(w io.Writer) error {
	cell := func(format string, value float64) string {
		if value == 0 {
			return "-\t"
		}
		return fmt.Sprintf(format+"\t", value)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "ns/op, %d PEs\t%s\tbest/ours\tbest/ours-c\tours/limit\t\n", t.PEs, strings.Join(t.Sides, "\t"))
	for _, r := range t.Rows {
		text.WriteString(r.Workload + "\t")
		for _, side := range t.Sides {
			text.WriteString(cell("%.1f", r.Nanoseconds[side]))
		}
		overLimit := 0.0
		if bare, ok := r.Nanoseconds[limit]; ok {
			overLimit = r.Nanoseconds[ours] / bare
		}
		text.WriteString(cell("%.2f", r.Speedup) + cell("%.2f", r.SpeedupC) + cell("%.2f", overLimit) + "\n")
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = io.WriteString(columns, text.String()) // buffered until Flush
	return columns.Flush()
}
