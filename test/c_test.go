//go:build libshmem

package test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// These tests of the C library need compilers and half a minute to build it:
//
//	go test -tags libshmem ./test -run '^TestC[A-Z]'

// installC installs in one place and moves the tree to another, whose name has a space.
var installC = sync.OnceValue(func() error {
	names, _ := filepath.Glob("../c/*/*") // the pattern is well formed
	for _, name := range append(names, "../c/oshcc", "../c/goshmem.pc", "../scripts/install") {
		_, _ = os.Stat(name) // for the cache of `go test`
	}
	if output, err := exec.Command("../scripts/install", bin+"/first").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return os.Rename(bin+"/first", bin+"/c library")
})

// installed returns the path of a file of the installation.
func installed(t *testing.T, name string) string {
	t.Helper()
	needs(t, "cc")
	testkit.Must(t, installC())
	return bin + "/c library/" + name
}

var strict = []string{"-Wall", "-Wextra", "-Werror"}

// compile builds a file under ../c, once for each set of options. Those of the form NAME=value go into the environment.
func compile(t *testing.T, source string, options ...string) (program string) {
	t.Helper()
	program = filepath.Join(bin, regexp.MustCompile(`\W+`).ReplaceAllString(source+strings.Join(options, ""), "_"))
	compiler := map[string][]string{".c": {"oshcc", "cc"}, ".cpp": {"oshc++", "c++"}, ".f90": {"oshfort", "gfortran"}}[filepath.Ext(source)]
	needs(t, compiler[1])
	flags := slices.IndexFunc(append(options, "-"), func(option string) bool { return strings.HasPrefix(option, "-") })
	words := slices.Concat(options[:flags], []string{installed(t, "bin/"+compiler[0]), "../c/" + source, "-o", program}, options[flags:])
	if compiler[0] != "oshfort" {
		words = append(words, strict...)
	}
	testkit.Must(t, once(program, func() error {
		if j := run(t, words...); j.status != 0 {
			return fmt.Errorf("%v: %s", words, &j.stderr)
		}
		return nil
	}))
	return program
}

func oshrun(t *testing.T, pes int, words ...string) *job {
	t.Helper()
	return run(t, append([]string{installed(t, "bin/oshrun"), "-np", fmt.Sprint(pes)}, words...)...)
}

// markedLine returns a pattern for the line of a test program that is marked with a name.
func markedLine(t *testing.T, file, name string) string {
	t.Helper()
	text, err := os.ReadFile("../c/testdata/" + file)
	testkit.Must(t, err)
	before, _, found := strings.Cut(string(text), " site: "+name+"\n")
	testkit.Equal(t, file+" marks "+name, found, true)
	return fmt.Sprintf(`%s:%d\b`, regexp.QuoteMeta(file), strings.Count(before, "\n")+1)
}

// families check the routines on any number of PEs up to 8, and print "ok".
var families = []string{
	"rma.c", "atomics.c", "waits.c", "collectives.c", "teams.c", "memory.c", "threads.c -fopenmp", "process.c",
	"steps.c", "streams.c", "profiling.c", "cxx.cpp", "fortran.f90",
}

func forEachFamily(t *testing.T, body func(t *testing.T, program string)) {
	for _, family := range families {
		words := strings.Fields(family)
		t.Run(words[0], func(t *testing.T) { body(t, compile(t, "testdata/"+words[0], words[1:]...)) })
	}
}

func TestCRoutines(t *testing.T) {
	t.Parallel()
	forEachFamily(t, func(t *testing.T, program string) {
		run(t, program).prints("^ok\n$")
		for _, pes := range []int{2, 3, 7} {
			oshrun(t, pes, program).prints("^ok\n$").ends(0, "^$")
		}
	})
}

func TestCRoutinesSimulated(t *testing.T) {
	t.Parallel()
	forEachFamily(t, func(t *testing.T, program string) {
		for _, job := range []struct{ pes, nodes int }{{2, 2}, {5, 2}, {4, 3}} {
			run(t, fmt.Sprint("PGAS_SIMULATE=", job.nodes), "PGAS_SEED=1", installed(t, "bin/oshrun"), "-np", fmt.Sprint(job.pes), program).prints("^ok\n$")
		}
	})
}

func TestCSimulationExposesAMissingFence(t *testing.T) {
	t.Parallel()
	run(t, "PGAS_SIMULATE=2", "PGAS_SEED=1", installed(t, "bin/oshrun"), "-np", "2", compile(t, "testdata/unfenced.c")).ends(3, "not so: data == round")
}

func TestCFetchesDoNotWaitBetweenNodes(t *testing.T) {
	t.Parallel()
	run(t, "PGAS_SIMULATE=2", "PGAS_SEED=1", installed(t, "bin/oshrun"), "-np", "2", compile(t, "testdata/streams.c"), "remote").prints("^ok\n$")
}

func TestCRings(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"examples/ring.c", "examples/ring.f90"} {
		t.Run(source, func(t *testing.T) {
			oshrun(t, 4, compile(t, source, "-O2")).prints("the token made 12 hops", "PE 3 done").ends(0, "^$")
		})
	}
}

// Each of these lays the statics out in its own way.
func TestCStaticsHoweverLinked(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"-O2", "-no-pie -fno-pie", "-Wl,-z,norelro", "-Wl,-z,now", "-fsanitize=address", "-mcmodel=large -no-pie -fno-pie"} {
		oshrun(t, 2, compile(t, "testdata/memory.c", strings.Fields(options)...)).prints("^ok\n$")
	}
}

func TestCMistakes(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/mistakes.c")
	for name, want := range map[string][2]string{
		"early":      {"shmem_barrier_all", "called before shmem_init"},
		"late":       {"shmem_quiet", "called after shmem_finalize"},
		"pe":         {"shmem_long_p", "no PE 3 in a job of 3"},
		"stack":      {"shmem_long_atomic_inc", "address 0x.* is not symmetric"},
		"overrun":    {"shmem_long_put", "8000 bytes at 0x.* run past the end of the symmetric heap"},
		"misaligned": {"shmem_long_atomic_inc", "address 0x.* is not aligned to 8 bytes"},
		"stride":     {"shmem_long_iput", "the strides are 0 and 1"},
		"cmp":        {"shmem_long_wait_until", "cmp is 0"},
		"unlock":     {"shmem_clear_lock", "this PE does not hold the lock"},
		"inside":     {"shmem_free", "address 0x.* is 8 bytes into a block"},
		"twice":      {"shmem_free", "double free"},
		"root":       {"shmem_long_broadcast", "no root 3 among 3 PEs"},
		"outsider":   {"shmem_barrier", "this PE is not in the active set"},
		"wild":       {"shmem_long_sum_reduce", "segmentation fault at address 0x"},
		"null":       {"shmem_long_sum_reduce", "no buffer of 16 bytes can lie at address 0x0"},
		"context":    {"shmem_ctx_long_p", "the context is SHMEM_CTX_INVALID"},
		"destroyed":  {"shmem_team_sync", "handle 0x.* is not that of a live team"},
		"handler":    {"shmem_barrier_all", "called from a signal handler that interrupted shmem_long_wait"},
		"nelems":     {"shmem_long_fcollect", "nelems is . here, and adds up to 2 over 3 PEs"},
	} {
		oshrun(t, 3, program, name).ends(1, fmt.Sprintf(`^pgas: PE \d failed: %s at %s: %s.*\n$`, want[0], markedLine(t, "mistakes.c", name), want[1]))
	}
}

// Another thread may carry out a non-blocking transfer, so the call itself must find the fault.
func TestCBadBuffersBetweenNodes(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/mistakes.c")
	for name, routine := range map[string]string{"late source": "shmem_long_put_nbi", "late dest": "shmem_long_get_nbi"} {
		run(t, "PGAS_SIMULATE=2", "PGAS_SEED=1", installed(t, "bin/oshrun"), "-np", "2", program, name).
			ends(1, fmt.Sprintf(`^pgas: PE 1 failed: %s at %s: segmentation fault`, routine, markedLine(t, "mistakes.c", name)))
	}
}

func TestCReports(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/mistakes.c")
	at := func(name string) string { return " +" + markedLine(t, "mistakes.c", name) }
	barrier := "PEs 0,2 +shmem_barrier_all" + at("barrier")
	oshrun(t, 3, program, "calls").ends(1, "mismatched", barrier, `PE 1 +shmem_long_sum_reduce\(nelems 3\)`+at("calls"))
	oshrun(t, 3, program, "sizes").ends(1, "mismatched", `PEs 0,2 +shmem_malloc\(8 bytes\)`+at("sizes"), `PE 1 +shmem_malloc\(16 bytes\)`)
	oshrun(t, 3, program, "return0").ends(1, "mismatched", barrier, "PE 1 +exit")
	oshrun(t, 3, program, "return4").ends(4, "^pgas: PE 1 exited with status 4\n$")
	oshrun(t, 3, program, "exit7").ends(7, "PE 1 called shmem_global_exit at"+at("exit7"))
	oshrun(t, 3, program, "alarm").ends(int(syscall.SIGALRM), "^pgas: PE 1 called shmem_global_exit at"+at("alarm")+".*\n$")
	oshrun(t, 3, program, "exit0").ends(0, "^$")
	crashed := oshrun(t, 3, program, "crash").ends(128+int(syscall.SIGSEGV), "^pgas: PE 1 was killed by SIGSEGV\n$")
	matches(t, crashed.stdout.String(), "last words")
	oshrun(t, 3, "-profile", program, "none").ends(0, at("barrier"))
	oshrun(t, 3, "-profile", program, "slow put").ends(0).blamesPE1(400)

	stalled := command(t, "PGAS_STALL=100ms", installed(t, "bin/oshrun"), "-np", "3", program, "stall").start()
	stalled.awaitMatch(&stalled.stderr, barrier, `PE 1 +shmem_long_wait_until\(GT 5\), value is 0`+at("stall"))
	testkit.Must(t, stalled.Process.Signal(syscall.SIGTERM))
	stalled.finish().ends(128+int(syscall.SIGTERM), "stall: every PE has been blocked")
}

func TestCSourceLines(t *testing.T) {
	t.Parallel()
	for _, options := range [][]string{{"-O2"}, {"-g", "-gz", "-no-pie"}, {"-gdwarf-4"}} {
		oshrun(t, 2, compile(t, "testdata/mistakes.c", options...), "pe").ends(1, markedLine(t, "mistakes.c", "pe"))
	}
	oshrun(t, 2, compile(t, "testdata/mistakes.c", "-g0"), "pe").ends(1, `shmem_long_p at \w+\+0x[0-9a-f]+: no PE 2`)
	oshrun(t, 2, compile(t, "testdata/cxx.cpp"), "fail").ends(1, "shmem_long_p at "+markedLine(t, "cxx.cpp", "overload"))
	failed := oshrun(t, 2, compile(t, "testdata/fortran.f90"), "fail").ends(1, "shmem_integer_put at "+markedLine(t, "fortran.f90", "fortran"))
	matches(t, failed.stdout.String(), "last words")
}

func TestCSurvivesARequestForAReport(t *testing.T) {
	t.Parallel()
	j := command(t, installed(t, "bin/oshrun"), "-np", "2", compile(t, "testdata/mistakes.c"), "listen")
	input := j.input()
	j.start().awaitText(&j.stdout, "listening")
	testkit.Must(t, j.Process.Signal(syscall.SIGUSR1))
	j.awaitText(&j.stderr, "the PEs are here")
	testkit.Must(t, input.Close())
	j.finish().ends(0)
}

// underLauncher checks a job's good and bad ends under another launcher.
func underLauncher(t *testing.T, launcher ...string) {
	t.Helper()
	launch := func(words ...string) *job {
		t.Helper()
		return command(t, slices.Concat(launcher, []string{"-n", "4"}, words)...).start().waitForAll()
	}
	launch(compile(t, "examples/ring.c", "-O2")).prints("the token made 12 hops")
	launch(compile(t, "testdata/memory.c")).prints("^ok\n$")
	launch(compile(t, "testdata/process.c")).prints("^ok\n$")
	joinsAfterExec(t, launch)
	launch(compile(t, "testdata/mistakes.c"), "pe").ends(1, "no PE 4 in a job of 4")
}

func TestCUnderMPILaunchers(t *testing.T) {
	t.Parallel()
	for name := range mpiOptions {
		t.Run(name, func(t *testing.T) { underLauncher(t, slices.Concat(loopbackOnly(t), mpi(t, name))...) })
	}
}

func TestCUnderRealSlurm(t *testing.T) {
	t.Parallel()
	needsSlurm(t)
	for _, plugin := range []string{"none", "pmi2", "pmix"} {
		t.Run(plugin, func(t *testing.T) { underLauncher(t, "srun", quietSrun, "--mpi="+plugin, "-N1") })
	}
}

func TestCBesideOpenMPI(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/hybrid.c", "SHMEM_CC="+needs(t, "mpicc.openmpi"))
	words := slices.Concat(loopbackOnly(t), mpi(t, "mpirun.openmpi"), []string{"--mca", "btl", "self,vader", "-n", "3", program})
	command(t, words...).start().waitForAll().prints("^ok\n$")
}

func TestCBesideMPICHIsRefused(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/hybrid.c", "SHMEM_CC="+needs(t, "mpicc.mpich"))
	words := slices.Concat([]string{"UCX_TLS=sm,self"}, loopbackOnly(t), mpi(t, "mpiexec.hydra"), []string{"-n", "1", program})
	command(t, words...).start().waitForAll().ends(1, "PMI connection, which cannot be shared")
}

func TestCHeadersCompileCleanly(t *testing.T) {
	t.Parallel()
	source := t.TempDir() + "/all.c"
	testkit.Must(t, os.WriteFile(source, []byte("#include <mpp/shmem.h>\n#include <shmemx.h>\n#include <pshmem.h>\n"), 0o666))
	for _, compiler := range []string{"gcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			words := append([]string{"SHMEM_CC=" + needs(t, compiler), installed(t, "bin/oshcc"), "-fsyntax-only", "-pedantic"}, strict...)
			for _, language := range []string{"c -std=c89", "c -std=c99", "c -std=c11", "c++ -std=c++11", "c++ -std=c++20"} {
				run(t, slices.Concat(words, strings.Fields("-x "+language), []string{source})...).ends(0)
			}
		})
	}
	program := compile(t, "testdata/mistakes.c", "SHMEM_CC="+needs(t, "clang"))
	oshrun(t, 2, program, "pe").ends(1, markedLine(t, "mistakes.c", "pe"))
	oshrun(t, 2, compile(t, "testdata/rma.c", "SHMEM_CC="+needs(t, "clang"))).prints("^ok\n$")
}

func TestCLibraryDefinesWhatItDeclares(t *testing.T) {
	t.Parallel()
	library, err := elf.Open(installed(t, "lib/libgoshmem.so"))
	testkit.Must(t, err)
	defer func() { _ = library.Close() }()
	symbols, err := library.DynamicSymbols()
	testkit.Must(t, err)
	defined := map[string]bool{}
	for _, symbol := range symbols {
		defined[symbol.Name] = symbol.Section != elf.SHN_UNDEF
	}
	header, err := os.ReadFile(installed(t, "include/pshmem.h"))
	testkit.Must(t, err)
	routines := regexp.MustCompile(`[ *]p(\w+)\(`).FindAllStringSubmatch(string(header), -1)
	testkit.Equal(t, "declares over 2,000 routines", len(routines) > 2000, true)
	for _, m := range routines {
		testkit.Equal(t, m[1]+" is defined under both names", defined[m[1]] && defined["p"+m[1]], true)
	}
}

func TestCBuildSystems(t *testing.T) {
	t.Parallel()
	t.Run("pkg-config", func(t *testing.T) {
		program := t.TempDir() + "/ring"
		run(t, "PKG_CONFIG_PATH="+installed(t, "lib/pkgconfig"), "sh", "-c",
			`eval "cc ../c/examples/ring.c -o \"\$1\" $("$0" --cflags --libs goshmem)"`, needs(t, "pkg-config"), program).ends(0)
		oshrun(t, 2, program).prints("6 hops")
	})
	t.Run("showme and -lsma", func(t *testing.T) {
		for _, link := range []string{`$("$0" --showme:link)`, `$("$0" --showme:link | sed s/-lgoshmem/-lsma/)`} {
			program := t.TempDir() + "/ring"
			run(t, "sh", "-c", `eval "cc $("$0" --showme:compile) ../c/examples/ring.c -o \"\$1\" `+link+`"`, installed(t, "bin/oshcc"), program).ends(0)
			oshrun(t, 2, program).prints("6 hops")
		}
	})
	t.Run("cmake", func(t *testing.T) {
		cmake, build := needs(t, "cmake"), t.TempDir()
		run(t, "CC="+installed(t, "bin/oshcc"), cmake, "-S", "../c/testdata", "-B", build, "-DCMAKE_PREFIX_PATH="+installed(t, "")).ends(0)
		run(t, cmake, "--build", build).ends(0)
		oshrun(t, 2, build+"/ring").prints("6 hops")
	})
}
