package test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

type trace struct {
	TraceEvents []struct {
		Name, Cat, Ph string
		Pid, Tid      int
		Ts, Dur       float64
		Args          struct {
			Site       string
			Unfinished bool
		}
	}
	OtherData struct{ Dropped, TooShort int }
}

func readTrace(t *testing.T, name string) (tr trace) {
	text, err := os.ReadFile(name)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(text, &tr))
	for _, e := range tr.TraceEvents {
		if e.Pid < 1 || e.Tid < 1 {
			t.Fatalf("Perfetto treats an id of 0 specially: %+v", e)
		}
	}
	return tr
}

func TestTraceIsOnOneClock(t *testing.T) {
	t.Parallel()
	name := t.TempDir() + `/a "trace".json`
	run(t, "PGAS_TRACE="+name, "PGAS_TRACE_MIN=0", subject, "one-computes").ends(0, "^$")
	var starts, ends [3]float64
	for _, e := range readTrace(t, name).TraceEvents {
		if e.Name == "Barrier" && e.Ph == "X" {
			matches(t, " "+e.Args.Site+"\n", site(t, "barrier"))
			starts[e.Pid-1], ends[e.Pid-1] = e.Ts, e.Ts+e.Dur
		}
	}
	// PE 1 comes 400 ms late, and the others' barriers last until then.
	const slack = 50000
	if late := starts[1]; late < 400000-slack || ends[0] < late-slack || ends[2] < late-slack {
		t.Fatalf("barriers from %v to %v", starts, ends)
	}
}

func TestTraceIsBoundedAndSurvivesFailure(t *testing.T) {
	t.Parallel()
	long(t)
	name := t.TempDir() + "/trace.json"
	run(t, "PGAS_TRACE_MIN=0", "PGAS_TRACE="+name, subject, "-n", "1", "many-events").ends(0, `\d+ earlier ones were dropped`)
	tr := readTrace(t, name)
	testkit.Equal(t, "kept and dropped", []int{len(tr.TraceEvents), tr.OtherData.Dropped}, []int{1 + 65535, 70001 - 65535})

	run(t, "PGAS_TRACE_MIN=0", "PGAS_TRACE="+name, subject, "kill").ends(137)
	seen := map[int]bool{}
	for _, e := range readTrace(t, name).TraceEvents {
		seen[e.Pid-1] = seen[e.Pid-1] || e.Name == "Lock" && !e.Args.Unfinished
	}
	testkit.Equal(t, "PEs that took the lock", seen, map[int]bool{0: false, 1: true, 2: false})

	run(t, "PGAS_TRACE_MIN=0", "PGAS_TRACE="+name, subject, "size").ends(0) // with no supervisor
	testkit.Equal(t, "events", len(readTrace(t, name).TraceEvents), 2)
}

func TestProfile(t *testing.T) {
	t.Parallel()
	run(t, pgasrun, "-n", "3", "-profile", subject, "one-computes").ends(0, `PE +computing +waiting`).blamesPE1AtTheBarrier(3)

	dir := t.TempDir() + "/profiles"
	run(t, "PGAS_PPROF="+dir, subject, "hello").ends(0)
	for _, name := range []string{"cpu.0", "cpu.2", "heap.1"} {
		text, err := os.ReadFile(dir + "/" + name + ".pprof")
		testkit.Must(t, err)
		testkit.Contains(t, string(text), "\x1f\x8b") // compressed, as pprof's format is
	}
}

func TestTrafficTag(t *testing.T) {
	t.Parallel()
	modeless(t)
	counting := t.TempDir() + "/subject"
	testkit.Must(t, goBuild("pgastraffic", counting, "./subject"))
	for _, nodes := range []string{"0", "2"} {
		profile(t, "3", "-simulate", nodes, counting, "traffic").ends(0, `from PE 0 +0 +824 +0\n`, `from PE 2 +824 +0 +0\n`, `Put +talks\.go`, "FetchAdd")
	}
}
