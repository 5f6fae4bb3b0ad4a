package test

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var arm64 = flag.Bool("arm64", false, "build for arm64, and run jobs under qemu-user")

func needsArm64(t *testing.T) {
	t.Helper()
	if !*arm64 {
		t.Skip("building for a second architecture is slow: ask for it with -arm64")
	}
}

func TestArm64Jobs(t *testing.T) {
	t.Parallel()
	needsArm64(t)
	dir := t.TempDir()
	build := command(t, "GOARCH=arm64", "go", "build", "-o", dir+"/", "./subject", "../examples/...")
	if err := build.Run(); err != nil { // without the harness's patience: the cache may be cold
		t.Fatalf("%v: %s", err, &build.stderr)
	}
	launch := func(pes, line string) *job {
		t.Helper()
		program := strings.Fields(line)
		return run(t, slices.Concat([]string{pgasrun, "-n", pes, "qemu-aarch64", dir + "/" + program[0]}, program[1:])...)
	}
	launch("3", "subject hello").prints("PE 0 of 3: sum 3", "PE 2 of 3: sum 3")
	launch("4", "subject again").prints(`^(fresh 0 sum 4 .*\n){4}$`)
	launch("3", "subject error").ends(1, "PE 1 failed: out of luck")
	launch("3", "subject barrier-end").ends(1, "mismatched")

	// The examples check their own results.
	for _, example := range []string{
		"ring", "bfs -vertices 20000", "gups -logsize 14", "hashtable -keys 20000", "sort -keys 100000",
		"stencil -size 48 -steps 100", "stream -count 200", "checkpoint -rows 100 -write " + dir + "/grid",
	} {
		launch("3", example).prints(`\S`)
	}
	launch("2", "checkpoint -rows 100 -read "+dir+"/grid").prints(`\S`)
}

// An emulator keeps its host's memory order, so no run shows a missing barrier.
// This looks for it in the code of the functions in package ordered.
func TestArm64TransfersOrderTheirLoads(t *testing.T) {
	t.Parallel()
	needsArm64(t)
	build := command(t, "GOARCH=arm64", "go", "build", "-tags=long", "-gcflags=-S", "./ordered")
	if err := build.Run(); err != nil {
		t.Fatalf("%v: %s", err, &build.stderr)
	}
	const barrier = `CALL\s+\S+/mem\.AcquireFence\b`
	for function, want := range map[string]string{
		`ordered\.Word`:                       `access\.go:\d+\)\s+LDAR\s`,
		`ordered\.Narrow`:                     `access\.go:\d+\)\s+LDARW\s`,
		`ordered\.Byte`:                       barrier,
		`ordered\.Unaligned`:                  barrier,
		`ordered\.Wide`:                       barrier,
		`Array\[go\.shape\.int\]\.getLocally`: barrier,
		`Array\[go\.shape\.int\]\.putLocally`: barrier,
		`Array\[go\.shape\.int\]\.GetStrided`: barrier,
		`Array\[go\.shape\.int\]\.PutStrided`: barrier,
	} {
		code := regexp.MustCompile(function + ` STEXT.*\n(\t.*\n)+`).FindString(build.stderr.String())
		if !regexp.MustCompile(want).MatchString(code) {
			t.Errorf("no %s in the %d lines of %s", want, strings.Count(code, "\n"), function)
		}
	}
}
