package profile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/goshmem/goshmem/internal/mem"
)

const (
	costliestSites   = 10
	costliestRegions = 20
	widestMatrix     = 16 // PEs, in the table of traffic
	busiestPairs     = 20 // in a larger job
	fewestSamples    = 20 // of waiting, for a verdict
)

// Summary says where the job's time went. It uses the totals, which include dropped events.
func Summary(journals []Journal) string {
	var text strings.Builder
	for _, section := range []func(io.Writer, []Journal){writeTimes, writeRegions, writeSites, writeTraffic} {
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		section(table, journals)
		_ = table.Flush() // into memory
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func row(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, "    "+format+"\n", args...) }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func writeTimes(w io.Writer, journals []Journal) {
	var waiting time.Duration
	for _, j := range journals {
		waiting += j.waiting
	}
	waited, caused := blame(journals)
	row(w, "PE\tcomputing\twaiting\twaiting %%\tothers waited for it")
	for pe, j := range journals {
		whole := max(j.latest-j.opened, 1)
		keptWaiting := time.Duration(float64(waiting) * float64(caused[pe]) / float64(max(waited, 1)))
		row(w, "%d\t%s\t%s\t%.0f%%\t%s", pe, milliseconds(whole-j.waiting), milliseconds(j.waiting),
			100*j.waiting.Seconds()/whole.Seconds(), milliseconds(keptWaiting))
	}
	if len(journals) > 1 {
		row(w, "%s", verdict(waited, caused))
	}
}

// verdict names a PE only if it caused most of all the waiting, and twice as much as the next.
func verdict(waited int, caused []int) string {
	ranked, unexplained := slices.Sorted(slices.Values(caused)), waited
	for _, samples := range caused {
		unexplained -= samples
	}
	most, next := ranked[len(ranked)-1], ranked[len(ranked)-2]
	standsOut := func(samples int) bool { return 2*samples > waited && samples >= 2*next }
	switch {
	case waited < fewestSamples:
		return "The PEs hardly waited."
	case standsOut(most):
		return fmt.Sprintf("The others waited most for PE %d. It caused %d%% of the waiting.", slices.Index(caused, most), 100*most/waited)
	case standsOut(most + unexplained):
		return fmt.Sprintf("The profile cannot tell which PE, if any, held the others up: %d%% of the waiting has no known cause.", 100*unexplained/waited)
	default:
		return "No one PE held the others up."
	}
}

// sum is a row of a table of calls or regions.
type sum struct {
	label             string
	calls, unfinished int
	time, waiting     time.Duration
	timeByPE          map[int]time.Duration
}

// sumSites adds up the sites of calls, or of regions, that have the same label. The costliest come first.
func sumSites(journals []Journal, regions bool, label func(*site) string) []*sum {
	sums := map[string]*sum{}
	for pe, j := range journals {
		add := func(s *site, calls, unfinished int, took, waiting time.Duration) {
			if s.isRegion != regions {
				return
			}
			name := label(s)
			if sums[name] == nil {
				sums[name] = &sum{label: name, timeByPE: map[int]time.Duration{}}
			}
			total := sums[name]
			total.calls += calls
			total.unfinished += unfinished
			total.time += took
			total.waiting += waiting
			total.timeByPE[pe] += took
		}
		for i := range j.siteCount {
			s := &j.sites[i]
			add(s, s.calls, 0, s.time, s.waiting)
		}
		for _, r := range j.cutShort() {
			add(&j.sites[r.site], 1, 1, r.end-r.start, j.waiting-r.waited)
		}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b *sum) int {
		return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.label, b.label))
	})
}

// note returns the last cell of a row, if it has one.
func (s *sum) note() string {
	if s.unfinished == 0 {
		return ""
	}
	return fmt.Sprintf("\t%d unfinished", s.unfinished)
}

func writeRegions(w io.Writer, journals []Journal) {
	sums := sumSites(journals, true, func(s *site) string { return printable(mem.Text(s.name[:])) })
	if len(sums) == 0 {
		return
	}
	_, _ = fmt.Fprintln(w)
	row(w, "region\tcalls\ttime, all PEs\twaiting\tmost on one PE")
	for _, s := range sums[:min(len(sums), costliestRegions)] {
		pe := slices.MaxFunc(slices.Sorted(maps.Keys(s.timeByPE)), func(a, b int) int { return cmp.Compare(s.timeByPE[a], s.timeByPE[b]) })
		row(w, "%s\t%d\t%s\t%s\t%s, PE %d%s", s.label, s.calls, milliseconds(s.time), milliseconds(s.waiting), milliseconds(s.timeByPE[pe]), pe, s.note())
	}
	if more := len(sums) - costliestRegions; more > 0 {
		row(w, "and %d more", more)
	}
}

// printable quotes a name that would break the table or command the terminal.
func printable(name string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// writeSites lists the costliest sites, and all whose calls were cut short.
func writeSites(w io.Writer, journals []Journal) {
	where := shortSites(journals)
	_, _ = fmt.Fprintln(w)
	row(w, "call\tsite\tcalls\ttime, all PEs")
	for i, s := range sumSites(journals, false, func(s *site) string { return mem.Text(s.name[:]) + "\t" + where(s) }) {
		if i < costliestSites || s.unfinished > 0 {
			row(w, "%s\t%d\t%s%s", s.label, s.calls, milliseconds(s.time), s.note())
		}
	}
}

// writeTraffic shows all pairs of PEs in a small job, and the busiest in a large one.
func writeTraffic(w io.Writer, journals []Journal) {
	if !slices.ContainsFunc(journals, func(j Journal) bool { return j.moved.Load() }) {
		return
	}
	_, _ = fmt.Fprintln(w)
	if len(journals) > widestMatrix {
		writeBusiestPairs(w, journals)
		return
	}
	head := "bytes"
	for pe := range journals {
		head += fmt.Sprint("\tto PE ", pe)
	}
	row(w, "%s", head)
	for pe, j := range journals {
		line := fmt.Sprint("from PE ", pe)
		for peer := range j.traffic {
			line += fmt.Sprint("\t", j.traffic[peer].Load())
		}
		row(w, "%s", line)
	}
}

func writeBusiestPairs(w io.Writer, journals []Journal) {
	type pair struct {
		from, to int
		bytes    int64
	}
	var busiest []pair // in falling order
	pairs := 0
	for pe, j := range journals {
		if !j.moved.Load() {
			continue // reading its counters would allocate their pages
		}
		for peer := range j.traffic {
			if bytes := j.traffic[peer].Load(); bytes > 0 {
				pairs++
				at := sort.Search(len(busiest), func(i int) bool { return busiest[i].bytes < bytes })
				busiest = slices.Insert(busiest, at, pair{pe, peer, bytes})[:min(pairs, busiestPairs)]
			}
		}
	}
	row(w, "from PE\tto PE\tbytes")
	for _, p := range busiest {
		row(w, "%d\t%d\t%d", p.from, p.to, p.bytes)
	}
	if more := pairs - len(busiest); more > 0 {
		row(w, "and %d more", more)
	}
}
