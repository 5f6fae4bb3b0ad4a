package diag

import "testing"

func TestTableGroupsPEs(t *testing.T) {
	tables := make([]WaitTable, 5)
	for pe, what := range []string{"Barrier", "Barrier", "wait.Until(== 1), value is 0", "Barrier"} {
		n := &tables[pe][pe%2]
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
