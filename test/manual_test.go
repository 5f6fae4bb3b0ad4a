package test

import (
	"encoding/binary"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/testkit"
)

// runFromManual runs the first whole program after a heading, in a directory that it returns.
func runFromManual(t *testing.T, page, heading string, args ...string) (j *job, dir string) {
	t.Helper()
	text, err := os.ReadFile("../" + page)
	testkit.Must(t, err)
	program := regexp.MustCompile("(?s)" + heading + ".*?```go\n(package main\n.*?)```").FindSubmatch(text)
	if program == nil {
		t.Fatalf("%s has no program after %q", page, heading)
	}
	dir = t.TempDir()
	testkit.Must(t, os.WriteFile(dir+"/main.go", program[1], 0o666))
	testkit.Must(t, goBuild("", dir+"/main", dir+"/main.go"))
	j = command(t, append([]string{dir + "/main"}, args...)...)
	j.Dir = dir
	return j.start().finish(), dir
}

func TestProgramsInTheManualRun(t *testing.T) {
	t.Parallel()
	unraced(t)
	for page, want := range map[string]string{
		"README.md":        "PE 0 got 103",
		"docs/tutorial.md": "sum 4950",
		"docs/files.md":    `column 3 is \[3 7 11 15 19 23 27 31\]`,
		"docs/grids.md":    "^$",
	} {
		j, _ := runFromManual(t, page, "# ")
		j.prints(want)
	}
}

func TestTutorialsSecondProgram(t *testing.T) {
	t.Parallel()
	unraced(t)
	j, dir := runFromManual(t, "docs/tutorial.md", "## 8", "squares")
	j.prints("^22 endings; 100 squares end in 25; the last is 998001\n$")

	var want []byte
	for i := range uint64(1000) {
		want = binary.LittleEndian.AppendUint64(want, i*i)
	}
	got, err := os.ReadFile(dir + "/squares")
	testkit.Must(t, err)
	testkit.Equal(t, "the file", got, want)
}

func TestDocsListEverySetting(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../docs/running.md")
	testkit.Must(t, err)
	testkit.Contains(t, string(text), regexp.MustCompile(`(?m)\b[A-Z]+_[A-Z_]+\b`).FindAllString(config.Help, -1)...)
	testkit.Contains(t, string(text), strings.Fields(strings.Join(regexp.MustCompile(`(?m)^  -[a-z-]+`).FindAllString(run(t, pgasrun, "-help").stdout.String(), -1), ""))...)
}
