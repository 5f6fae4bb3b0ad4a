package profile

import (
	"strings"
	"testing"
)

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
