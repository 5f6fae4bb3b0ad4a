package pario_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pario"
	"golang.org/x/sys/unix"
)

// textFiles returns a collective function that writes rank 0's text to a new file.
func textFiles(t *testing.T, pe *pgas.PE) func(text string) (name string) {
	dir, serial := testkit.SharedDir(t, pe), 0
	return func(text string) string {
		serial++
		name := filepath.Join(dir, fmt.Sprint(serial))
		if pe.Rank() == 0 { // which opens it first
			testkit.Must(t, os.WriteFile(name, []byte(text), 0o666))
		}
		return name
	}
}

// runsOf returns every member's run.
func runsOf(t *testing.T, pe *pgas.PE, name string, opts ...pario.LinesOption) []string {
	t.Helper()
	lines, err := pario.OpenLines(pe.World(), name, opts...)
	testkit.Must(t, err)
	run, err := io.ReadAll(lines)
	testkit.Must(t, errors.Join(err, lines.Close()))
	return collective.CollectValue(pe.World(), string(run))
}

func checkRuns(t *testing.T, runs []string, text string) {
	t.Helper()
	testkit.Equal(t, "the runs together", strings.Join(runs, ""), text)
	testkit.Equal(t, "rank 0 has the first line", runs[0] != "", text != "")
	filled := slices.DeleteFunc(slices.Clone(runs), func(run string) bool { return run == "" })
	for i, run := range filled {
		if i < len(filled)-1 && !strings.HasSuffix(run, "\n") {
			t.Fatalf("run %.80q ends inside a line", run)
		}
	}
}

func TestRunsOfLinesAreTheFile(t *testing.T) {
	long := strings.Repeat("x", 300_000)
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		write := textFiles(t, pe)
		for _, text := range []string{
			"", "\n", "a", "a\n", "a\nb", "\n\n\n\n\n\n\n\n\n", "one\r\ntwo\r\n\r\nthree\r\n", "\ufeffà\nnaïve\n\ufeffone",
			long, long + "\n", "a\n" + long + "\nb\nc\n", `an "open quote` + "\nis text\n", "BZh is no archive\n",
		} {
			checkRuns(t, runsOf(t, pe, write(text)), text)
		}
		const line = "fifteen letters\n"
		for _, run := range runsOf(t, pe, write(strings.Repeat(line, 240))) {
			testkit.Equal(t, "lines in a run", len(run)/len(line), 240/pe.Size())
		}
	})
}

func parseCSV(text string) ([][]string, error) {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	reader.FieldsPerRecord = -1
	return reader.ReadAll()
}

func checkRecords(t *testing.T, runs []string, text string) {
	t.Helper()
	checkRuns(t, runs, text)
	want, err := parseCSV(text)
	testkit.Must(t, err)
	var got [][]string
	for _, run := range runs {
		records, err := parseCSV(run)
		testkit.Must(t, err)
		got = append(got, records...)
	}
	testkit.Equal(t, fmt.Sprintf("the records of %.80q", text), got, want)
}

func TestQuotedLinesGiveWhatOneReaderGives(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		write := textFiles(t, pe)
		for _, text := range []string{
			"", `""`, "\"a\rb\r\"\r\nc\r", strings.Repeat("x", 64<<10-1) + "\r\ny", "\"\n\"", "\ufeff\"id\",\"a\nb\"\r\n1,\"\r\n\r\n\"\r\n2,\"\"\"\"",
			"a,\"" + strings.Repeat("1,\"\"2\"\"\n", 30_000) + "\"\nb,c\n", // a field that looks like records
			strings.Repeat("\",\n\",\"\n,\"\n", 50),                        // well formed from either side of a quote
		} {
			checkRecords(t, runsOf(t, pe, write(text), pario.Quoted()), text)
		}
		for _, text := range []string{"a;\"b\n\";c\n", "a\t\"b\n\"\tc\n", "a|\"b\n\"|c\n", "a,  \"b\nc\nd\"\n"} {
			testkit.Equal(t, "rank 0's run", runsOf(t, pe, write(text), pario.Quoted())[0], text)
		}
		const record = "1,\"two\nlines\"\n"
		for _, run := range runsOf(t, pe, write(strings.Repeat(record, 240)), pario.Quoted()) {
			testkit.Equal(t, "records in a run", len(run)/len(record), 240/pe.Size())
		}
	})
}

func TestQuotedAcceptsJustWhatPackageCSVDoes(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		write, random := textFiles(t, pe), rand.New(rand.NewPCG(1, 1))
		pieces := []string{"a", ",", "\n", "\r\n", `"`, `""`, ",\"\n\"\n", "\n\"a\n,\n\","}
		for range testkit.Rounds(400) {
			text := ""
			for range random.IntN(9) {
				text += pieces[random.IntN(len(pieces))]
			}
			_, malformed := parseCSV(text)
			if malformed == nil {
				checkRecords(t, runsOf(t, pe, write(text), pario.Quoted()), text)
			} else if _, err := pario.OpenLines(pe.World(), write(text), pario.Quoted()); err == nil {
				t.Fatalf("no error for %q, of which one reader says: %v", text, malformed)
			}
		}
	}, 1, 4)
}

// refusal returns the error of OpenLines, which must be the same on all members.
func refusal(t *testing.T, pe *pgas.PE, name string, opts ...pario.LinesOption) error {
	t.Helper()
	_, err := pario.OpenLines(pe.World(), name, opts...)
	if err == nil {
		t.Fatalf("no error for %s", name)
	}
	testkit.Equal(t, "the error", err.Error(), collective.BroadcastValue(pe.World(), err.Error(), 0))
	testkit.Contains(t, err.Error(), name)
	return err
}

func TestMalformedTextIsAnErrorOnAllMembers(t *testing.T) {
	good, plain := strings.Repeat("1,\"two\nlines\"\n", 20), strings.Repeat("1,2\n", 100)
	var packed bytes.Buffer
	testkit.Must(t, gzip.NewWriter(&packed).Close())
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		write := textFiles(t, pe)
		for _, c := range [][2]string{
			{"5\" nail,1\n" + good, "line 1: a quote opens inside a field"},
			{good + "1,5\" nail\n" + good + "1,6\" nail\n", "line 41: a quote opens inside a field"},
			{good + "1,say \"hi\"\n", "line 41: a quote opens inside a field"},
			{good + "1,2\r\n3,4\r5,6\r", "line 42: a carriage return has no line feed"},
			{"\"1\"\r\"2\"\r", "line 1: a carriage return has no line feed"},
			{strings.Repeat("x", 64<<10-1) + "\ry", "line 1: a carriage return has no line feed"}, // at the end of a chunk
			{good + "1,\"a\"b\n" + good, "line 41: text follows a closing quote"},
			{good + "1,\"a\n\"\"\n" + plain, "line 41: a quote is never closed"},
			{good + "1,\"a\n" + plain + good, "line 41: a quote opens a field, and text follows the next one, on line 142"},
		} {
			testkit.Contains(t, refusal(t, pe, write(c[0]), pario.Quoted()).Error(), c[1])
		}
		for _, c := range [][2]string{
			{packed.String(), "gunzip"}, {"BZh91AY&SY…", "bunzip2"}, {"\xfd7zXZ\x00…", "unxz"}, {"\x28\xb5\x2f\xfd…", "unzstd"},
			{"PK\x03\x04…", "save it as CSV"}, {"\xff\xfea\x00", "iconv -f UTF-16 "}, {"\xfe\xff\x00a", "iconv -f UTF-16 "},
			{"a\x00\n\x00", "UTF-16LE"}, {"\x00a\x00\n", "UTF-16BE"}, {"\xff\xfe\x00\x00", "UTF-32"},
		} {
			testkit.Contains(t, refusal(t, pe, write(c[0])).Error(), c[1])
		}
		testkit.Fails(t, refusal(t, pe, write("")+".absent"), fs.ErrNotExist)
		testkit.Fails(t, refusal(t, pe, filepath.Dir(write(""))), unix.EISDIR)
	})
}

func TestLinesOfAPipeGoToRankZero(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		pipe := func(text string) string {
			name := filepath.Join(testkit.SharedDir(t, pe), "pipe")
			if pe.Rank() == 0 {
				testkit.Must(t, unix.Mkfifo(name, 0o600))
				go func() { _ = os.WriteFile(name, []byte(text), 0) }() // the reader notices a failure
			}
			return name
		}
		text := "\ufeff" + strings.Repeat("\"a\nb\",c\n", 20_000)
		want := make([]string, pe.Size())
		want[0] = text
		testkit.Equal(t, "the runs", runsOf(t, pe, pipe(text)), want)
		testkit.Equal(t, "the quoted runs", runsOf(t, pe, pipe(text), pario.Quoted()), want)

		for _, c := range [][2]string{{"a\"b\n", "line 40001: a quote opens inside"}, {"\"b\n", "line 40001: a quote is never closed"}} {
			lines, err := pario.OpenLines(pe.World(), pipe(text+c[0]), pario.Quoted())
			testkit.Must(t, err)
			_, err = io.ReadAll(lines)
			testkit.Contains(t, fmt.Sprint(collective.FirstError(pe.World(), err)), c[1])
			testkit.Must(t, lines.Close())
		}

		for _, name := range []string{"/proc/version", "/sys/devices/system/cpu/online"} {
			if text, err := os.ReadFile(name); err == nil {
				want[0] = string(text)
				testkit.Equal(t, name, runsOf(t, pe, name), want)
			}
		}
	}, 1, 3)
}

func TestLinesMustBeOneFile(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		t.Chdir(t.TempDir())
		testkit.Must(t, os.WriteFile("each", []byte("a\nb\n"), 0o666))
		testkit.Contains(t, refusal(t, pe, "each").Error(), "another file")
		if pe.Rank() == 0 {
			testkit.Must(t, os.Rename("each", "first"))
		}
		testkit.Fails(t, refusal(t, pe, "first"), fs.ErrNotExist, "though PE 0 has it")
	}, 2)
}

func TestLinesOfAFileThatShrinksAreNotLostSilently(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		name := textFiles(t, pe)("a\nb\nc\nd\n")
		lines, err := pario.OpenLines(pe.World(), name)
		testkit.Must(t, err)
		testkit.Must(t, os.Truncate(name, 1))
		_, err = io.ReadAll(lines)
		testkit.Fails(t, err, io.ErrUnexpectedEOF, "has become shorter")
		testkit.Must(t, lines.Close())
		testkit.Fails(t, lines.Close(), fs.ErrClosed)
	}, 2)
}

func TestLinesTakeAFixedBuffer(t *testing.T) {
	t.Setenv("PGAS_STALL", "0") // the watcher allocates during a long wait
	sizes := []int{1 << 20, 10 << 20}
	if testkit.Long && !mem.RaceEnabled { // which makes it slow, and it has one goroutine
		sizes = append(sizes, 100<<20)
	}
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		write := textFiles(t, pe)
		for _, size := range sizes {
			text := ""
			if pe.Rank() == 0 { // a long field, and then a long line
				text = `"` + strings.Repeat("1234567\n", size/32) + strings.Repeat("x", size/2) + "\"\n" + strings.Repeat("1,\"2\",3\n", size/32)
			}
			name := write(text)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			lines, err := pario.OpenLines(pe.World(), name, pario.Quoted())
			testkit.Must(t, err)
			n, err := io.Copy(io.Discard, lines)
			testkit.Must(t, errors.Join(err, lines.Close()))
			runtime.ReadMemStats(&after)
			testkit.Equal(t, "bytes read", collective.ReduceValue(pe.World(), collective.Sum, int(n)), size+3)
			allocated := after.TotalAlloc - before.TotalAlloc
			t.Logf("%d bytes took %d of memory", size, allocated)
			testkit.Equal(t, "the memory is under 256 KiB", allocated < 256<<10, true)
		}
	})
}
