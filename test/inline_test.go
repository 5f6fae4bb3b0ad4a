package test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// mustInline lists hot functions, and what must be inlined into each. Every use of package
// inline outside puts, gets and atomics is here, because without it the barrier or
// allreduce_8B row of bench is slower. With -n 1 they time our code alone; Spin needs -n 2.
var mustInline = map[string][]string{
	"main.hot":                         {"On", "At", "Put", "Get", "Load", "FetchAdd"},
	"pgas.(*Team).Barrier":             {"Begin", "Observed"},
	"team.(*Team).Barrier":             {"step"},
	"team.(*Team).Step":                {"step", "Arrive", "set", "Wait"},
	"groupsync.(*Group).disseminate":   {"Spin", "set"},
	"collective.combine[go.shape.int]": {"Overlap", "TypeOf", "Begin", "Observed", "NoteOf", "PlainNotes"},
}

// coldCall matches all that a word's put, get or atomic may call.
var coldCall = regexp.MustCompile(`^runtime\.|Unusable|badPE|badIndex|Remote|remotely|\.notifySlow\(`)

func TestHotCallsAreInlined(t *testing.T) {
	t.Parallel()
	modeless(t)
	output, err := exec.Command("go", "build", "-tags=long", "-gcflags=-S -m", "./hot", "../pgas", "../internal/team", "../internal/groupsync").CombinedOutput()
	testkit.Must(t, err)
	for caller, callees := range mustInline {
		calls := callsIn(t, string(output), caller)
		for _, callee := range callees {
			if !regexp.MustCompile(`inlining call to \S*\b` + callee + `\b`).Match(output) {
				t.Errorf("%s is inlined nowhere", callee)
			}
		}
		// A body that is handed to package inline and is not inlined shows as a closure.
		leftOver := regexp.MustCompile(`/inline\.|\.func\d|(\)|diag|mem|park|team|atomics)\.(` + strings.Join(callees, "|") + `)\b`)
		for _, call := range calls {
			if caller == "main.hot" && !coldCall.MatchString(call) || caller != "main.hot" && leftOver.MatchString(call) {
				t.Errorf("%s calls %s", caller, call)
			}
		}
	}
}

// callsIn returns the functions that one function calls, by the compiler's assembly listing.
func callsIn(t *testing.T, listing, function string) (calls []string) {
	_, body, _ := strings.Cut(listing, function+" STEXT")
	body, _, _ = strings.Cut(body, " STEXT")
	for _, call := range regexp.MustCompile(`\sCALL\s+(\S+)`).FindAllStringSubmatch(body, -1) {
		calls = append(calls, call[1])
	}
	testkit.Equal(t, function+" is listed, with its cold calls", len(calls) > 0, true)
	return calls
}
