package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestWordcount(t *testing.T) {
	long := strings.Repeat("long", 20000)
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		name := filepath.Join(testkit.SharedDir(t, pe), "text")
		testkit.Fails(t, run(pe.World(), nil, name, 3), fs.ErrNotExist, "PE 0: open")
		for _, c := range []struct{ text, report string }{
			{"", "0 words, 0 distinct\n"},
			{"one", "1 words, 1 distinct\n1 one\n"},
			{"\ufeffà\u00a0naïve\u2003à \r\n\r\n à\tnaïve\r\n", "5 words, 2 distinct\n3 à\n2 naïve\n"},
			{"a\n" + long + " a\nz", "4 words, 3 distinct\n2 a\n1 " + long + "\n1 z\n"},
			{strings.Repeat("the cat saw the dog\n", 1000) + "end", "5001 words, 5 distinct\n2000 the\n1000 cat\n1000 dog\n"},
		} {
			var out strings.Builder
			if pe.Rank() == 0 {
				testkit.Must(t, os.WriteFile(name, []byte(c.text), 0o666))
			}
			testkit.Must(t, run(pe.World(), &out, name, 3))
			if pe.Rank() == 0 {
				testkit.Equal(t, "the report", out.String(), c.report)
			}
		}
	}, 1, 3, 7)
}
