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

func write(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "text")
	testkit.Must(t, os.WriteFile(name, []byte(text), 0o666))
	return name
}

func TestNoWordIsLostOrSplit(t *testing.T) {
	for _, text := range []string{"", " ", "one", " à\u00a0naïve\u2003test \r\n of  a\tb ", "a " + strings.Repeat("long", 20000) + " z"} {
		name := write(t, text)
		for parts := 1; parts <= min(len(text)+2, 1+400000/(len(text)+1)); parts++ {
			words := []string{}
			for part := range parts {
				testkit.Must(t, readWords(name, part, parts, func(word string) { words = append(words, word) }))
			}
			testkit.Equal(t, "words", words, strings.Fields(text))
		}
	}
}

func TestWordcount(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		var out strings.Builder
		name := write(t, strings.Repeat("the cat saw the dog\n", 1000)+"end")
		testkit.Must(t, run(pe, &out, name, 3))
		if pe.Rank() == 0 {
			testkit.Equal(t, "report", out.String(), "5001 words, 5 distinct\n2000 the\n1000 cat\n1000 dog\n")
		}
		testkit.Fails(t, run(pe, &out, name+".absent", 3), fs.ErrNotExist, "PE 0: open")
	}, 1, 3, 7)
}
