package pgastest

import (
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/launch"
)

// arguments selects this test alone, and passes on the user's own flags.
func arguments(t testing.TB) []string {
	var levels []string
	for level := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(level)+"$")
	}
	pattern := strings.Join(levels, "/")
	args := []string{launch.Args[0], "-test.v", "-test.count=1", "-test.run=" + pattern}
	if b, ok := t.(*testing.B); ok {
		args = append(args, "-test.bench="+pattern, fmt.Sprintf("-test.benchtime=%dx", b.N))
	}
	for _, f := range givenFlags() {
		if !strings.HasPrefix(f.name, "test.") || slices.Contains(sharedTestFlags, f.name) {
			args = append(args, "-"+f.name+"="+f.value)
		}
	}
	return append(append(args, "--"), flag.Args()...)
}

// sharedTestFlags are those of package testing that hold for the PEs too.
var sharedTestFlags = []string{"test.short", "test.gocoverdir", "test.fullpath"}

type givenFlag struct{ name, value string }

// givenFlags returns the command line's flags as written, in order and with repeats.
// Their values cannot be asked: a flag.Func has none, and String need not undo Set.
// Flags that only flag.Set has set follow, if they hold a value.
func givenFlags() (given []givenFlag) {
	recorder := flag.NewFlagSet("", flag.ContinueOnError)
	recorder.SetOutput(io.Discard)
	written := map[string]bool{}
	flag.VisitAll(func(f *flag.Flag) {
		define := recorder.Func
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() {
			define = recorder.BoolFunc
		}
		define(f.Name, "", func(value string) error {
			given, written[f.Name] = append(given, givenFlag{f.Name, value}), true
			return nil
		})
	})
	_ = recorder.Parse(launch.Args[1:]) // it stops at a word that TestMain took for itself

	flag.Visit(func(f *flag.Flag) {
		if _, holdsValue := f.Value.(flag.Getter); holdsValue && !written[f.Name] {
			given = append(given, givenFlag{f.Name, f.Value.String()})
		}
	})
	return given
}
