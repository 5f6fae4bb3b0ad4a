package diag

import (
	"strings"
	"testing"
)

func TestTableGroupsPEs(t *testing.T) {
	tables := make([]WaitTable, 5)
	for pe, what := range []string{"Barrier", "Barrier", "wait.Until(== 1), value is 0", "Barrier"} {
		n := &tables[pe].records[pe%2]
		n.Update(what)
		copy(n.site[:], "main.go:40")
		n.since.Store(1)
	}
	want := "" +
		"    PEs 0-1,3  Barrier                       main.go:40\n" +
		"    PE 2       wait.Until(== 1), value is 0  main.go:40\n" +
		"    PE 4       running                       -"
	if got := WaitReport(tables, []int{4, 3, 2, 1, 0}, func(int) string { return "running" }); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestALongListOfPEsPadsNoOtherLine(t *testing.T) {
	pes := []int{1}
	for pe := 0; pe < 30; pe += 2 {
		pes = append(pes, pe)
	}
	want := "" +
		"    PEs 0,2,4,6,8,10,12,14,16,18,20,22,24,26,28  running    -\n" +
		"    PE 1  finalized  -"
	if got := WaitReport(make([]WaitTable, 30), pes, func(pe int) string { return []string{"running", "finalized"}[pe%2] }); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTableTellsNamesakesApart(t *testing.T) {
	tables := make([]WaitTable, 4)
	for pe, site := range []string{"/app/main.go:4", strings.Repeat("/deep", 40) + "/app/main.go:4", "/app/io/main.go:4", "/app/io/read.go:4"} {
		tables[pe].records[0].Update("Barrier")
		SetSite(tables[pe].records[0].site[:], site)
		tables[pe].records[0].since.Store(1)
	}
	want := "" +
		"    PE 0  Barrier  /app/main.go:4\n" +
		"    PE 1  Barrier  deep/app/main.go:4\n" +
		"    PE 2  Barrier  io/main.go:4\n" +
		"    PE 3  Barrier  read.go:4"
	if got := WaitReport(tables, []int{0, 1, 2, 3}, nil); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestALongPathIsNoNamesakeOfItself(t *testing.T) {
	for length := range 80 {
		tables := make([]WaitTable, 2)
		for pe, line := range []string{"9", "1000"} {
			tables[pe].records[0].Update("Barrier")
			SetSite(tables[pe].records[0].site[:], "/home/"+strings.Repeat("x", length)+"/app/main.go:"+line)
			tables[pe].records[0].since.Store(1)
		}
		if got := WaitReport(tables, []int{0, 1}, nil); strings.Contains(got, "/") {
			t.Fatalf("got\n%s", got)
		}
	}
}
