package profile

import (
	"regexp"
	"strings"
	"testing"
)

// The calls begin in another order than that of their costs.
func TestTimesAddUpAndTheCostliestCallComesFirst(t *testing.T) {
	const step = 1 << 27 // nanoseconds: 134.2 ms
	got := replay(t, step, "?111", "..!!", ".11.")
	got = regexp.MustCompile(` +`).ReplaceAllString(regexp.MustCompile(` \S+\.go:\d+ | - `).ReplaceAllString(got, " "), " ")
	const want = ` PE computing waiting waiting % others waited for it
 0 0.0 ms 536.9 ms 100% 0.0 ms
 1 268.4 ms 268.4 ms 50% 268.4 ms
 2 268.4 ms 268.4 ms 50% 0.0 ms
 The profile cannot tell which PE, if any, held the others up: 75% of the waiting has no known cause.

 call site calls time, all PEs
 Barrier 2 671.1 ms
 Recv 1 268.4 ms 1 unfinished
 Poll 1 134.2 ms`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestALargeJobListsOnlyItsBusiestPairs(t *testing.T) {
	const pes = 40
	journals := make([]Journal, pes)
	for pe := range journals {
		journals[pe] = ViewJournal(make([]byte, JournalSize(pes)), pes)
	}
	if text := Summary(journals); strings.Contains(text, "bytes") {
		t.Errorf("a job that moved nothing has a table of traffic:\n%s", text)
	}
	for pe, j := range journals {
		j.traffic[(pe+1)%pes].Store(int64(1 + pe*7%pes))
		j.moved.Store(true)
	}
	_, table, _ := strings.Cut(Summary(journals), "from PE  to PE  bytes\n")
	var lines []string
	for line := range strings.Lines(table) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	if len(lines) != 21 || lines[0] != "17 18 40" || lines[19] != "20 21 21" || lines[20] != "and 20 more" {
		t.Errorf("the table is\n%s", table)
	}
}
