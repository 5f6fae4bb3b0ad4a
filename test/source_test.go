package test

import (
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/testkit"
)

// floors is the house of docs/architecture.md. The first match counts.
var floors = []struct {
	pattern string
	floor   int
}{
	{`^(cmd|examples|bench|test|internal/testkit)\b`, 7},
	{`^pgas/(collective|msg|pario|pgastest)$`, 6},
	{`^pgas$`, 5},
	{`^pgas/internal/`, 4},
	{`^barrier$`, 3},
	{`^(atomics|wait)$`, 2},
	{`^symheap$`, 1},
	{`^internal/`, 0},
}

func floorOf(t *testing.T, pkg string) int {
	for _, f := range floors {
		if regexp.MustCompile(f.pattern).MatchString(pkg) {
			return f.floor
		}
	}
	t.Fatalf("package %s has no floor", pkg)
	return 0
}

var mayBeUnsafe = []string{
	"internal/handle/handle.go", "internal/mapping/mapping.go", "internal/race/race.go",
	"internal/raw/raw.go", "internal/sleep/futex_linux.go", "internal/sleep/panel.go",
}

func TestImports(t *testing.T) {
	for name := range sources {
		pkg := path.Dir(name)
		floor := floorOf(t, pkg)
		if path.Ext(name) == ".s" {
			testkit.Equal(t, "floor of "+name, floor, 0)
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		testkit.Must(t, err)
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			own, isOwn := strings.CutPrefix(imported, diag.Module+"/")
			isForeign := !isOwn && strings.Contains(imported, ".")
			switch {
			case imported == "unsafe" && !slices.Contains(mayBeUnsafe, name):
				t.Errorf("%s is not among the files that may use unsafe", name)
			case strings.HasSuffix(name, "_test.go"):
			case isOwn && floorOf(t, own) > floor, isOwn && floorOf(t, own) == floor && floor != 0 && floor != 7:
				t.Errorf("%s imports %s, which is not below it", name, own)
			case isOwn && strings.Contains(own, "internal") && (strings.HasPrefix(pkg, "examples") || strings.HasPrefix(pkg, "bench")):
				t.Errorf("%s may use only the public API, and imports %s", name, own)
			case 0 < floor && floor < 7 && (isForeign || imported == "syscall"):
				t.Errorf("%s imports %s, which belongs on floor 0", name, imported)
			case floor == 0 && isForeign && !regexp.MustCompile(`^golang.org/x/sys/|/mmap-go$`).MatchString(imported):
				t.Errorf("%s adds %s to the library's dependencies", name, imported)
			}
		}
	}
}

// The speed of a word's put, get and fetch-add rests on how the compiler inlines.
func TestHotCallsAreInlined(t *testing.T) {
	output, err := exec.Command("go", "build", "-gcflags=-S", "-o", os.DevNull, "./hot").CombinedOutput()
	testkit.Must(t, err)
	_, body, _ := strings.Cut(string(output), "main.hot STEXT")
	body, _, _ = strings.Cut(body, " STEXT")
	calls := regexp.MustCompile(`\sCALL\s+(\S+)`).FindAllStringSubmatch(body, -1)
	testkit.Equal(t, "has its cold calls", len(calls) > 0, true)
	for _, call := range calls {
		if !regexp.MustCompile(`^runtime\.|Unusable|badPE|badIndex|\.notifySlow\(`).MatchString(call[1]) {
			t.Errorf("a hot path calls %s", call[1])
		}
	}
}

func TestProgramsInTheDocsRun(t *testing.T) {
	for page, want := range map[string]string{"README.md": "PE 0 got 103", "docs/tutorial.md": "sum 4950"} {
		text, err := os.ReadFile("../" + page)
		testkit.Must(t, err)
		program := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindSubmatch(text)
		if program == nil {
			t.Fatalf("%s has no program", page)
		}
		name := t.TempDir() + "/main.go"
		testkit.Must(t, os.WriteFile(name, program[1], 0o666))
		run(t, "go", "run", buildTags(""), name).prints(want)
	}
}

func TestDocsListEverySetting(t *testing.T) {
	text, err := os.ReadFile("../docs/running.md")
	testkit.Must(t, err)
	testkit.Contains(t, string(text), regexp.MustCompile(`(?m)\b[A-Z]+_[A-Z_]+\b`).FindAllString(config.Help, -1)...)
	testkit.Contains(t, string(text), strings.Fields(strings.Join(regexp.MustCompile(`(?m)^  -[a-z-]+`).FindAllString(run(t, pgasrun, "-help").stdout.String(), -1), ""))...)
}
