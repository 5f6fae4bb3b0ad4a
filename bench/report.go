package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// result is one workload's figures, in nanoseconds an operation.
type result struct {
	Name    string  `json:"name"`
	Sweep   string  `json:"sweep,omitempty"`
	PEs     int     `json:"pes"`
	Bytes   int     `json:"bytes"`
	Ops     int     `json:"ops_per_batch"`
	Batches int     `json:"batches"`
	Median  float64 `json:"median_ns"`
	Tail    float64 `json:"p99_ns"` // of the batches' means

	Baseline float64 `json:"baseline_ns,omitempty"`
	Ratio    float64 `json:"ratio,omitempty"` // of the time to the baseline's: the median over pairs of batches

	samples []float64
}

// compare takes the baseline's samples. It must precede summarise, which sorts their partners.
func (r *result) compare(baseline []float64) {
	var ratios []float64
	for i, sample := range r.samples {
		ratios = append(ratios, sample/baseline[i])
	}
	slices.Sort(ratios)
	slices.Sort(baseline)
	r.Baseline, r.Ratio = baseline[len(baseline)/2], ratios[len(ratios)/2]
}

func (r *result) summarise(ops int) {
	slices.Sort(r.samples)
	r.Ops, r.Batches = ops, len(r.samples)
	r.Median, r.Tail = r.samples[r.Batches/2], r.samples[r.Batches*99/100]
}

func (r result) label() string {
	switch r.Sweep {
	case "size":
		return fmt.Sprintf("%s/bytes=%d", r.Name, r.Bytes)
	case "pes":
		return fmt.Sprintf("%s/pes=%d", r.Name, r.PEs)
	}
	return r.Name
}

func (r result) megabytesPerSecond() float64 { return 1000 * float64(r.Bytes) / r.Median }

var formats = map[string]func(io.Writer, []result) error{
	"lines":     writeLines,
	"table":     writeTable,
	"json":      writeJSON,
	"benchstat": writeBenchstat,
}

func writeEach(w io.Writer, results []result, line func(result) string) error {
	for _, r := range results {
		if _, err := fmt.Fprintln(w, line(r)); err != nil {
			return err
		}
	}
	return nil
}

func writeLines(w io.Writer, results []result) error {
	return writeEach(w, results, func(r result) string {
		line := fmt.Sprintf("%s %.2f", r.label(), r.Median)
		if r.Ratio > 0 {
			line += fmt.Sprintf("\n%s/baseline %.2f\n%[1]s/ratio %.3[3]f", r.label(), r.Baseline, r.Ratio)
		}
		return line
	})
}

func writeTable(w io.Writer, results []result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(table, "workload\tPEs\tbytes\tmedian ns\tp99 ns\tMB/s\tmillion ops/s\t") // buffered until Flush
	_ = writeEach(table, results, func(r result) string {
		line := fmt.Sprintf("%s\t%d\t%d\t%.1f\t%.1f\t%.0f\t%.3f\t", r.Name, r.PEs, r.Bytes, r.Median, r.Tail, r.megabytesPerSecond(), 1000/r.Median)
		if r.Ratio > 0 {
			line += fmt.Sprintf("  %.3f of the baseline's time", r.Ratio)
		}
		return line
	})
	return table.Flush()
}

func writeJSON(w io.Writer, results []result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results)
}

func writeBenchstat(w io.Writer, results []result) error {
	return writeEach(w, results, func(r result) string {
		name := r.label()
		line := fmt.Sprintf("Benchmark%s%s-%d\t%d\t%.2f ns/op\t%.2f p99-ns/op", strings.ToUpper(name[:1]), name[1:], r.PEs, r.Ops*r.Batches, r.Median, r.Tail)
		if r.Bytes > 0 {
			line += fmt.Sprintf("\t%.2f MB/s", r.megabytesPerSecond())
		}
		if r.Ratio > 0 {
			line += fmt.Sprintf("\t%.3f ratio", r.Ratio)
		}
		return line
	})
}
