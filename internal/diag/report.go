package diag

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/goshmem/goshmem/internal/mem"
)

// WaitReport says who waits for what, with PEs that do the same on one line. The
// function idle describes a PE with no wait record.
func WaitReport(tables []WaitTable, pes []int, idle func(pe int) string) string {
	var rows []string
	members, short := map[string][]int{}, shortener{}
	for _, pe := range pes {
		for _, w := range tables[pe].Snapshot() {
			short.add(w.Site)
		}
	}
	for _, pe := range slices.Sorted(slices.Values(pes)) {
		waits := tables[pe].rows(short)
		if len(waits) == 0 {
			waits = []string{idle(pe) + "\t-"}
		}
		for _, row := range waits {
			if members[row] == nil {
				rows = append(rows, row)
			}
			members[row] = append(members[row], pe)
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintf(table, "    %s\t%s\n", Ranks(members[row]), row)
	}
	_ = table.Flush() // into memory
	return strings.TrimSuffix(text.String(), "\n")
}

func (t *WaitTable) rows(short shortener) (rows []string) {
	for i := range t {
		if r := &t[i]; r.since.Load() > 0 {
			rows = append(rows, mem.Text(r.what[:])+"\t"+short.shorten(mem.Text(r.site[:])))
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// Ranks writes ascending PE numbers as in "PE 2" and "PEs 0-1,3".
func Ranks(pes []int) string {
	if len(pes) == 1 {
		return fmt.Sprint("PE ", pes[0])
	}
	var runs []string
	for len(pes) > 0 {
		n := 1
		for n < len(pes) && pes[n] == pes[0]+n {
			n++
		}
		run := fmt.Sprint(pes[0])
		if n > 1 {
			run += fmt.Sprint("-", pes[n-1])
		}
		runs, pes = append(runs, run), pes[n:]
	}
	return "PEs " + strings.Join(runs, ",")
}
