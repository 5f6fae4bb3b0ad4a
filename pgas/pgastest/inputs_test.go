package pgastest_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

var (
	inputsDir = flag.String("inputs", "", "the directory that TestReader reads")
	words     []string
)

func init() {
	add := func(word string) error {
		words = append(words, word)
		return nil
	}
	flag.Func("word", "a word for TestFlagUser; may be repeated", add)
	flag.BoolFunc("switch", "the same, without a value", add)
}

// rerun runs one test in a new process, and requires it to pass.
func rerun(t *testing.T, name string, args ...string) {
	t.Helper()
	test := exec.Command(os.Args[0], append([]string{"-test.run=^" + name + "$", "-test.v", "-test.timeout=1m"}, args...)...)
	test.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	output, _ := test.CombinedOutput() // the output says it all
	testkit.Contains(t, string(output), "--- PASS: "+name)
}

func TestFlagUser(t *testing.T) {
	if flag.Arg(0) != "-rest" {
		t.Skip("runs under TestFlagsReachThePEsAsWritten")
	}
	pgastest.Run(t, 2, func(t *testing.T, _ *pgas.PE) {
		testkit.Equal(t, "words", words, []string{"a b", "true", "-test.v", "", "x=y"})
	})
	testkit.Equal(t, "words, in the original process", len(words), 5)
}

func TestFlagsReachThePEsAsWritten(t *testing.T) {
	rerun(t, "TestFlagUser", "-word", "a b", "-switch", "--word", "-test.v", "-word=", "-word=x=y", "--", "-rest")
}

func TestReader(t *testing.T) {
	if *inputsDir == "" {
		t.Skip("runs under TestInputsOfThePEsReachTheCache")
	}
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		switch pe.Rank() {
		case 0:
			_ = os.Getenv("READ_BY_PE_0")
			_, _ = os.ReadFile("testdata/absent")
		case 1:
			t.Chdir(*inputsDir)
			_, _ = os.Stat("a name")
		case 2:
			fifo, err := os.OpenFile(*inputsDir+"/fifo", os.O_RDWR, 0)
			testkit.Must(t, err)
			testkit.Must(t, fifo.Close())
		}
	})
}

func TestInputsOfThePEsReachTheCache(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	here, err := os.Getwd()
	testkit.Must(t, err)
	testkit.Must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	rerun(t, "TestReader", "-inputs", dir, "-test.testlogfile", dir+"/log")
	log, err := os.ReadFile(dir + "/log")
	testkit.Must(t, err)
	testkit.Contains(t, string(log),
		"getenv READ_BY_PE_0\n", "open "+here+"/testdata/absent\n", "stat "+dir+"/a name\n", "open "+dir+"/fifo\n")
}
