package diag

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

const costliestSites = 10

// Profile says where the job's time went. It uses the totals, which include dropped events.
func Profile(journals []Journal) string {
	var text strings.Builder
	for _, section := range []func(io.Writer, []Journal){writeTimes, writeSites, writeTraffic} {
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		section(table, journals)
		_ = table.Flush() // into memory
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func row(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, "    "+format+"\n", args...) }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func writeTimes(w io.Writer, journals []Journal) {
	keptWaiting := make([]time.Duration, len(journals))
	for pe, j := range journals {
		for peer, waited := range j.waitedFor {
			if peer != pe {
				keptWaiting[peer] += waited
			}
		}
	}
	row(w, "PE\tcomputing\twaiting\twaiting %%\tothers waited for it")
	for pe, j := range journals {
		var waiting time.Duration
		for _, s := range j.sites[:j.siteCount] {
			waiting += s.time
		}
		whole := max(j.latest-j.opened, waiting, 1) // goroutines can wait side by side
		row(w, "%d\t%s\t%s\t%.0f%%\t%s", pe, milliseconds(whole-waiting), milliseconds(waiting),
			100*waiting.Seconds()/whole.Seconds(), milliseconds(keptWaiting[pe]))
	}
	if longest := slices.Max(keptWaiting); longest > 0 {
		row(w, "The others waited most for PE %d.", slices.Index(keptWaiting, longest))
	}
}

func writeSites(w io.Writer, journals []Journal) {
	sums := map[string]site{}
	for _, j := range journals {
		for _, s := range j.sites[:j.siteCount] {
			name := mem.Text(s.kind[:]) + "\t" + mem.Text(s.where[:])
			sums[name] = site{calls: sums[name].calls + s.calls, time: sums[name].time + s.time}
		}
	}
	names := slices.SortedFunc(maps.Keys(sums), func(a, b string) int {
		return cmp.Or(cmp.Compare(sums[b].time, sums[a].time), cmp.Compare(a, b))
	})
	_, _ = fmt.Fprintln(w)
	row(w, "call\tsite\tcalls\ttime, all PEs")
	for _, name := range names[:min(len(names), costliestSites)] {
		row(w, "%s\t%d\t%s", name, sums[name].calls, milliseconds(sums[name].time))
	}
}

func writeTraffic(w io.Writer, journals []Journal) {
	lines, moved := []string{"bytes"}, false
	for pe, j := range journals {
		lines[0] += fmt.Sprint("\tto PE ", pe)
		var line strings.Builder
		for peer := range j.traffic {
			bytes := j.traffic[peer].Load()
			moved = moved || bytes > 0
			fmt.Fprint(&line, "\t", bytes)
		}
		lines = append(lines, fmt.Sprint("from PE ", pe, line.String()))
	}
	if moved {
		_, _ = fmt.Fprintln(w)
		row(w, "%s", strings.Join(lines, "\n    "))
	}
}
