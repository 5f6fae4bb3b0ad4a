package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goshmem/goshmem/internal/mem"
)

// WaitReport says who waits for what, with PEs that do the same on one line. The
// function idle describes a PE with no wait record.
func WaitReport(tables []WaitTable, pes []int, idle func(pe int) string) string {
	var rows []waitRow
	members, short := map[waitRow][]int{}, Shortener{}
	for _, pe := range pes {
		for _, w := range tables[pe].Snapshot().Waits {
			short.Add(w.Site)
		}
	}
	for _, pe := range slices.Sorted(slices.Values(pes)) {
		waits := tables[pe].rows(short)
		if len(waits) == 0 {
			waits = []waitRow{{idle(pe), "-"}}
		}
		for _, row := range waits {
			if members[row] == nil {
				rows = append(rows, row)
			}
			members[row] = append(members[row], pe)
		}
	}
	var whoWidth, whatWidth int
	for _, row := range rows {
		if width := len(Ranks(members[row])); width <= widestAligned {
			whoWidth = max(whoWidth, width)
		}
		whatWidth = max(whatWidth, utf8.RuneCountInString(row.what))
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprintf("    %-*s  %-*s  %s", whoWidth, Ranks(members[row]), whatWidth, row.what, row.site)
	}
	return strings.Join(lines, "\n")
}

// A longer list of PEs overruns its column, or it would pad every line of the report.
const widestAligned = 32

type waitRow struct{ what, site string }

func (t *WaitTable) rows(short Shortener) (rows []waitRow) {
	for i := range t.records {
		if r := &t.records[i]; r.since.Load() > 0 {
			rows = append(rows, waitRow{mem.Text(r.what[:]), short.Shorten(mem.Text(r.site[:]))})
		}
	}
	slices.SortFunc(rows, func(a, b waitRow) int { return cmp.Or(cmp.Compare(a.what, b.what), cmp.Compare(a.site, b.site)) })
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
