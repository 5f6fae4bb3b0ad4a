//go:build libshmem

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// These test the C library as a guest in the program's process.

func TestCKeepsWritesDuringInit(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/statics.c", "-O2", "-D_GNU_SOURCE")
	for range 3 {
		oshrun(t, 2, program).prints("^ok\n$").ends(0, "^$")
	}
}

func TestCKeepsWritesThatNothingCanHold(t *testing.T) {
	t.Parallel()
	oshrun(t, 2, compile(t, "testdata/deaf.c")).prints("^ok\n$").ends(0, "^$")
}

func TestCStaticsBeforeInit(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/early.c", "-no-pie", "-fno-pie")
	oshrun(t, 2, program, "stack").prints("^ok\n$").ends(0, "^$")
	run(t, "sh", "-c", `ulimit -n 64 && exec "$0" stack <&-`, program).prints("^ok\n$").ends(0, "^$")
	oshrun(t, 2, program, "map").ends(1, "shmem_init.*mapped other memory over its statics")
	run(t, program, "fork").ends(1, "^pgas: fork: this thread's stack is a static array")
	run(t, program, "reuse").ends(1, "^pgas: shmem_init: the program has closed descriptor") // in C's words, not Go's
	run(t, "sh", "-c", `ulimit -f 64 && exec "$0" stack`, program).ends(1, "ulimit -f")
	if exec.Command("setpriv", "--reuid=65534", "true").Run() == nil { // only root can be a second user
		oshrun(t, 2, "sh", "-c", `[ $PGAS_RANK = 0 ] || exec "$0" user; exec "$0" stack`, program).ends(1, "shmem_init.*runs as another user")
	}
}

func TestCChildrenKeepToTheirOwnStatics(t *testing.T) {
	t.Parallel()
	oshrun(t, 2, compile(t, "testdata/forks.c", "-D_GNU_SOURCE")).prints("^ok\n$")
	t.Run("jemalloc", func(t *testing.T) {
		archive, _ := exec.Command("cc", "-print-file-name=libjemalloc_pic.a").Output() // only a path if it is there
		if !filepath.IsAbs(string(archive)) {
			t.Skip("jemalloc is not installed")
		}
		oshrun(t, 2, compile(t, "testdata/forks.c", "-D_GNU_SOURCE", "-l:libjemalloc_pic.a")).prints("^ok\n$")
	})
}

func joinsAfterExec(t *testing.T, launch func(words ...string) *job) {
	t.Helper()
	program := compile(t, "testdata/exec.c")
	launch(program).prints("^ok\n$").ends(0, "^$")
	for _, script := range []string{`exec "$0" pe`, `env true && "$0" pe; exit`} {
		// LD_PRELOAD cannot hold the space in the library's path.
		launch("env", "LD_LIBRARY_PATH="+installed(t, "lib"), "LD_PRELOAD=libgoshmem.so", "sh", "-c", script, program).prints("^ok\n$").ends(0, "^$")
	}
}

func TestCJoinsAfterExec(t *testing.T) {
	t.Parallel()
	joinsAfterExec(t, func(words ...string) *job { return oshrun(t, 2, words...) })
}

func TestCLoadedByDlopen(t *testing.T) {
	t.Parallel()
	program, other, library := t.TempDir()+"/loaded", t.TempDir()+"/other", installed(t, "lib/libgoshmem.so")
	for name, level := range map[string]string{program: "-O0", other: "-O2"} {
		run(t, append([]string{"cc", level, "-I" + installed(t, "include"), "../c/testdata/loaded.c", "-o", name, "-pthread", "-ldl"}, strict...)...).ends(0)
	}
	run(t, "GOGC=1", program, library).prints("^ok\n$").ends(0, "^$")

	// Such executables may differ, since their statics are their own.
	oshrun(t, 2, "sh", "-c", `shift $PGAS_RANK; exec "$1" "$0" static`, library, program, other).ends(1, "is not symmetric.*loaded by dlopen")
}

func TestCFromPython(t *testing.T) {
	t.Parallel()
	python, library := needs(t, "/usr/bin/python3"), installed(t, "lib/libgoshmem.so")
	oshrun(t, 3, python, "../c/examples/ring.py", library).prints("PE 0 got 2", "PE 2 got 1").ends(0, "^$")
	oshrun(t, 2, python, "../c/testdata/interpreter.py", library).prints("^ok\n$").ends(0, "^$")
}

// abandoned is what exits.cpp prints when its barriers return at once.
const abandoned = "last words\nlater handler 1\nearlier handler 2\ndestructor 3\n"

func TestCExitHandlers(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/exits.cpp")
	for _, how := range []string{"return", "implicit"} {
		oshrun(t, 3, program, how).prints("^later handler 3\nearlier handler 6\ndestructor 9\n$").ends(0, "^$")
	}
	for how, status := range map[string]int{"fail": 4, "thread": 5} {
		matches(t, oshrun(t, 3, program, how).ends(status, `^pgas: PE 1 exited with status \d\n$`).stdout.String(), abandoned)
	}
}

func exitsGlobally(t *testing.T, launch func(words ...string) *job) {
	t.Helper()
	program, file := compile(t, "testdata/exits.cpp"), t.TempDir()+"/file"
	output := launch(program, "global", file).ends(7, "pgas: PE 1 called shmem_global_exit at exits.cpp").stdout.String()
	matches(t, output, abandoned, "unfinished stdout;", "unfinished cout;")
	text, err := os.ReadFile(file)
	testkit.Must(t, err)
	testkit.Equal(t, "PE 0's file", string(text), "unfinished file")
}

func TestCGlobalExit(t *testing.T) {
	t.Parallel()
	exitsGlobally(t, func(words ...string) *job { return oshrun(t, 3, words...) })
	exitsGlobally(t, func(words ...string) *job { // with PE 0 waiting for input
		j := command(t, append([]string{"PGAS_SIMULATE=2", "PGAS_SEED=1", installed(t, "bin/oshrun"), "-np", "3"}, words...)...)
		j.input()
		return j.start().finish()
	})
	program := compile(t, "testdata/exits.cpp")
	oshrun(t, 3, program, "signal").prints(abandoned, "unfinished stdout;").ends(0, "^$")
	oshrun(t, 3, program, "all").prints("unfinished stdout;", "unfinished cout;").ends(0, "^$")
}

func TestCGlobalExitRunsEveryLibrarysDestructors(t *testing.T) {
	t.Parallel()
	library := t.TempDir() + "/liblate.so"
	run(t, "cc", "-shared", "-fPIC", "../c/testdata/late.c", "-o", library).ends(0)
	program := t.TempDir() + "/exits"
	run(t, installed(t, "bin/oshc++"), "../c/testdata/exits.cpp", "-o", program, "-Wl,--no-as-needed", "-lgoshmem", library).ends(0)
	matches(t, oshrun(t, 2, program, "global").ends(7).stdout.String(), "late destructor;", "unfinished stdout;")
}

func TestCGlobalExitOutlastsAStuckHandler(t *testing.T) {
	t.Parallel()
	j := oshrun(t, 2, compile(t, "testdata/exits.cpp"), "stuck").ends(6, "exit handlers are still running after 10 s")
	matches(t, j.stdout.String(), "unfinished stdout;", "stuck;")
}

func TestCCoreHoldsTheHeap(t *testing.T) {
	t.Parallel()
	pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern") // empty if unreadable
	if !strings.HasPrefix(string(pattern), "core") || exec.Command("sh", "-c", "ulimit -c unlimited").Run() != nil {
		t.Skip("core files do not go to the working directory")
	}
	gdb, program, dir := needs(t, "gdb"), compile(t, "testdata/core.c", "-g"), t.TempDir()
	run(t, "sh", "-c", `cd "$1" && ulimit -c unlimited && exec "$0"`, program, dir)
	cores, _ := filepath.Glob(dir + "/core*") // the pattern is well formed
	testkit.Equal(t, "core files", len(cores), 1)
	info, err := os.Stat(cores[0])
	testkit.Must(t, err)
	testkit.Equal(t, "the core is smaller than the freed block", info.Size() < 1<<30, true)
	run(t, gdb, "-batch", "-nx", "-readnever", "-ex", "print **(long **)&word", program, cores[0]).prints("= 12345\n")
}

func TestCUnderValgrind(t *testing.T) {
	t.Parallel()
	oshrun(t, 2, needs(t, "valgrind"), "-q", "--leak-check=full", "--error-exitcode=9", compile(t, "examples/ring.c", "-O2")).prints("6 hops").ends(0, "^$")
}
