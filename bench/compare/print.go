package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

var formats = map[string]func(*table) string{"table": (*table).text, "markdown": (*table).markdown}

var peerNames = map[string]string{"oshmem4": "OSHMEM 4", "oshmem5": "OSHMEM 5", "ompi4": "Open MPI 4", "ompi5": "Open MPI 5", "mpich": "MPICH"}

// text has every side's median, and the ratios.
func (t *table) text() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(cells ...string) {
		for _, cell := range cells {
			_, _ = fmt.Fprint(columns, cmp.Or(cell, "-"), "\t") // to memory
		}
		_, _ = fmt.Fprintln(columns)
	}
	line(slices.Concat([]string{fmt.Sprintf("ns/op, %d PEs", t.PEs)}, t.Sides, []string{"best", "best/ours", "best/ours-c", "ours/limit"})...)
	for i, r := range t.Rows {
		if i == 0 || r.Section != t.Rows[i-1].Section {
			line(append([]string{"[" + string(r.Section) + "]"}, slices.Repeat([]string{" "}, len(t.Sides)+4)...)...)
		}
		cells := []string{r.Label}
		for _, side := range t.Sides {
			cells = append(cells, significant(r.Nanoseconds[side]))
		}
		line(append(cells, r.Best, t.ranged(r.Ours), t.ranged(r.OursC), t.ranged(r.Bare))...)
	}
	_ = columns.Flush() // to memory
	return text.String() + "\n" + t.notes()
}

// column is one of a Markdown table.
type column struct {
	title string
	cell  func(*row) string
}

// markdown has the tables of the manual.
func (t *table) markdown() string {
	timeOf := func(title, side string) column {
		return column{title, func(r *row) string { return duration(r.Nanoseconds[side]) }}
	}
	ratioOf := func(title string, sides func(*row) (side, other string)) column {
		return column{title, func(r *row) string { return t.ranged(r.ratio(sides(r))) }}
	}
	against := func(title, side, encrypted, peers string) []column {
		columns := []column{
			timeOf(title, side),
			{peers, func(r *row) string { return duration(r.Nanoseconds[r.Best]) }},
			{"which", func(r *row) string { return peerNames[r.Best] }},
			ratioOf("times as fast (range)", func(r *row) (string, string) { return r.Best, side }),
		}
		if slices.Contains(t.Sides, encrypted) {
			columns = append(columns,
				ratioOf("encrypted: times as fast", func(r *row) (string, string) { return r.Best, encrypted }),
				ratioOf("its time over unencrypted", func(*row) (string, string) { return encrypted, side }))
		}
		return columns
	}
	bare := []column{timeOf("goshmem", ours), timeOf("bare", limit), {"our time over bare (range)", func(r *row) string { return t.ranged(r.Bare) }}}
	rings := []column{timeOf("goshmem", ours), timeOf("goroutines and channels", channels), timeOf("Unix sockets", sockets)}
	return markdownTable("Like for like", t.timed(likeForLike, ours), against("goshmem", ours, sealed, "best C")) +
		markdownTable("Whole program", t.timed(wholePrograms, oursC), against("our C library", oursC, sealedC, "best OSHMEM")) +
		markdownTable("Variant", t.timed(variants, ours), against("goshmem", ours, sealed, "best C")) +
		markdownTable("From C", t.timed(likeForLike, oursC), against("our C library", oursC, sealedC, "best other C")) +
		markdownTable("Beside no library", t.timed(likeForLike, limit), bare) +
		markdownTable("Beside plain Go", t.timed(likeForLike, channels), rings) +
		t.notes()
}

// timed returns the rows of a section that have a time for a side.
func (t *table) timed(s section, side string) []*row {
	return slices.DeleteFunc(slices.Clone(t.Rows), func(r *row) bool { return r.Section != s || r.Nanoseconds[side] == 0 })
}

func markdownTable(title string, rows []*row, columns []column) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	line := func(first string, cell func(column) string) {
		for _, c := range columns {
			first += " | " + cell(c)
		}
		text.WriteString("| " + first + " |\n")
	}
	line(title, func(c column) string { return c.title })
	text.WriteString(strings.Repeat("|---", 1+len(columns)) + "|\n")
	for _, r := range rows {
		line(r.Label, func(c column) string { return c.cell(r) })
	}
	return text.String() + "\n"
}

// notes says how the figures were taken.
func (t *table) notes() string {
	conditions := fmt.Sprintf("PEs: %d, unbound. Cores: %d", t.PEs, t.Cores)
	if t.Bound {
		conditions = fmt.Sprintf("PEs: %d, each bound to a core. Cores: %d", t.PEs, t.Cores)
	}
	if t.Busy {
		conditions += ", each with a spinning process"
	}
	if t.Hosts == shapedHosts {
		conditions += ". Links: " + shapedRate
	}
	notes := []string{
		fmt.Sprintf("%s. Hosts: %d. Rounds: %d.", conditions, t.Hosts, t.Rounds),
		"A time is the median of the rounds. A ratio is the median of the rounds' ratios, with the least and the greatest.",
	}
	for _, r := range t.timed(likeForLike, limit) {
		if name := r.Workload.counterpart(noAPI); name != r.Workload.counterpart(shmemAPI) {
			notes = append(notes, fmt.Sprintf("The bare time for %s is that of a %s.", r.Label, name))
		}
	}
	return "- " + strings.Join(append(notes, t.Failures...), "\n- ") + "\n"
}

// ranged formats a ratio, and says so if it lacks some rounds.
func (t *table) ranged(r ratio) string {
	if r.Rounds == 0 {
		return ""
	}
	short := func(x float64) string {
		if x < 1 {
			return fmt.Sprintf("%.2f", x)
		}
		return significant(x)
	}
	text := fmt.Sprintf("%s (%s–%s)", short(r.Median), short(r.Least), short(r.Most))
	if r.Rounds < t.Rounds {
		text += fmt.Sprintf(" in %d of %d rounds", r.Rounds, t.Rounds)
	}
	return text
}

func duration(nanoseconds float64) string {
	if nanoseconds == 0 {
		return ""
	}
	value, units := nanoseconds, []string{"ns", "µs", "ms", "s"}
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return significant(value) + " " + units[0]
}

// significant formats x with three significant digits, or more if they precede the point. Zero is no figure.
func significant(x float64) string {
	if x == 0 {
		return ""
	}
	exponent := math.Floor(math.Log10(x / 0.9995)) // of x when rounded
	return strconv.FormatFloat(x, 'f', max(2-int(exponent), 0), 64)
}
