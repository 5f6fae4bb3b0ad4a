package executable_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/executable"
	"github.com/goshmem/goshmem/internal/testkit"
)

// variant is a way to build a program.
type variant struct {
	name    string
	edit    [2]string // of the source: old and new
	command string    // for the shell, which makes ./program
	deep    bool      // it is built in a directory with a long path
}

func (v variant) digest(t *testing.T, files map[string]string) executable.Digest {
	t.Helper()
	dir := t.TempDir()
	if v.deep {
		dir += strings.Repeat("/"+strings.Repeat("d", 200), 12)
		testkit.Must(t, os.MkdirAll(dir, 0o777))
	}
	for name, text := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(text, v.edit[0], v.edit[1], 1)), 0o666))
	}
	build := exec.Command("sh", "-c", v.command)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", v.name, err, output)
	}
	program, err := os.ReadFile(dir + "/program")
	testkit.Must(t, err)
	return digestOf(t, program)
}

func digestOf(t *testing.T, program []byte) executable.Digest {
	t.Helper()
	d, err := executable.Read(bytes.NewReader(program))
	testkit.Must(t, err)
	return d
}

// compare requires that just the variants with no edit match the first.
func compare(t *testing.T, files map[string]string, variants ...variant) {
	first := variants[0].digest(t, files)
	for _, v := range variants[1:] {
		if got, want := v.digest(t, files).Matches(first), v.edit[0] == ""; got != want {
			t.Errorf("%s: it matches: %t, want %t", v.name, got, want)
		}
	}
}

func needsLinuxAnd(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil || runtime.GOOS != "linux" {
			t.Skipf("needs Linux and %s", program)
		}
	}
	t.Parallel()
}

func TestCBuilds(t *testing.T) {
	needsLinuxAnd(t, "cc", "strip")
	const cc = "cc -O2 main.c -o program -lm "
	compare(t, map[string]string{"main.c": `#include <math.h>
		struct { long wanted, other; } data;
		long steps = 1000, room[100];
		const char *words[] = {"one", "two", "one"};
		int main(int n, char **argv) { data.wanted = steps + room[n] + *words[n]; return cos(n); }`},
		variant{command: cc + "-Wl,-rpath,/opt"},
		variant{name: "with debug information, elsewhere", command: cc + "-g -Wl,-rpath,/opt", deep: true},
		variant{name: "stripped", command: cc + "-Wl,-rpath,/opt && strip program"},
		variant{name: "with another search path", command: cc + "-Wl,-rpath,/home/someone/.local/lib"},
		variant{name: "swapped fields", command: cc + "-Wl,-rpath,/opt", edit: [2]string{"wanted, other", "other, wanted"}},
		variant{name: "another value", command: cc + "-Wl,-rpath,/opt", edit: [2]string{"1000", "2000"}},
		variant{name: "another size", command: cc + "-Wl,-rpath,/opt", edit: [2]string{"room[100]", "room[200]"}},
		variant{name: "another pointer", command: cc + "-Wl,-rpath,/opt", edit: [2]string{`"one"}`, `"two"}`}},
		variant{name: "another import", command: cc + "-Wl,-rpath,/opt", edit: [2]string{"cos", "sin"}},
	)
}

const otherFlags = " -ldflags='-s -w' -tags=one,two,three,four"

func goProgram(more string) map[string]string {
	files := map[string]string{"go.mod": "module program\ngo 1.26\n", "more.go": "package main\n" + more, "main.go": `package main
		import "fmt"
		var steps, a, b = 8 << 20, 1, 2
		var config = struct{ name string; size int }{"one", 6 << 20}
		func main() { fmt.Println(steps, a, b, config, "hello", len(config.name)*77); a++ }`}
	for i := range 3 { // in a deep directory their paths move the data by a page or more
		files[fmt.Sprint(i, ".go")] = fmt.Sprintf("package main\nfunc init() { println(%d) }", i)
	}
	return files
}

func TestGoBuilds(t *testing.T) {
	if !testkit.Long {
		t.Skip("needs -tags long")
	}
	testkit.Modeless(t)
	needsLinuxAnd(t, "go", "strip")
	const build, stripped = "go build", "go build" + otherFlags
	compare(t, goProgram(""),
		variant{command: build},
		variant{name: "stripped afterwards", command: build + " && strip program"},
		variant{name: "elsewhere", command: build, deep: true},
		variant{name: "elsewhere, with other flags", command: stripped, deep: true},
		variant{name: "another variable", command: build, edit: [2]string{"a++", "b++"}},
		variant{name: "a number like an address", command: build, edit: [2]string{"6 << 20", "7 << 20"}},
		variant{name: "another variable, elsewhere", command: build, deep: true, edit: [2]string{"a++", "b++"}},
		variant{name: "another value, elsewhere", command: stripped, deep: true, edit: [2]string{"8 << 20", "9 << 20"}},
		variant{name: "another string, elsewhere", command: stripped, deep: true, edit: [2]string{"hello", "hullo"}},
		variant{name: "other code, elsewhere", command: stripped, deep: true, edit: [2]string{"77", "78"}},
	)
}

func TestEveryByteOfAnotherFormatCounts(t *testing.T) {
	one, other := digestOf(t, []byte("\xcf\xfa\xed\xfe one")), digestOf(t, []byte("\xcf\xfa\xed\xfe two"))
	testkit.Equal(t, "matches", []bool{one.Matches(one), one.Matches(other)}, []bool{true, false})
}

// A program for several hosts uses cgo, and so has C's code, laid out by the C linker.
func TestGoBuildsWithCgo(t *testing.T) {
	if !testkit.Long {
		t.Skip("needs -tags long")
	}
	testkit.Modeless(t)
	needsLinuxAnd(t, "go", "cc")
	const build = "CGO_ENABLED=1 go build"
	compare(t, goProgram(`// long calls; int count(void) { return calls += 5; }
		import "C"
		func init() { C.count() }`),
		variant{command: build},
		variant{name: "elsewhere, with other flags", command: build + otherFlags, deep: true},
		variant{name: "other C code, elsewhere", command: build, deep: true, edit: [2]string{"+= 5", "+= 6"}},
	)
}
