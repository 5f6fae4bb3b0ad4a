// Package hostlist reads the hosts that a command line, a file or a batch system names, and deals PEs to them.
package hostlist

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Host is a machine, and a number of PEs on it.
type Host struct {
	Name string // as ssh takes it, perhaps with a user
	Port int    // ssh's, or 0 for the usual one
	PEs  int    // 0 in a list that gives no count for it
}

// A List gathers entries. Those with a count of 0 are left out.
type List struct {
	Entries []Host
	Ignored []string // the keys and options that were met and change nothing here, each once

	expanded int // names that came from ranges
}

// Ignore notes a key or an option for the one warning.
func (l *List) Ignore(what string) {
	if !slices.Contains(l.Ignored, what) {
		l.Ignored = append(l.Ignored, what)
	}
}

// Parse adds a list such as "a,b:4,n[01-04,07]".
func (l *List) Parse(list string) error {
	for _, entry := range splitList(strings.TrimSuffix(strings.TrimSpace(list), ",")) {
		if err := l.add(entry); err != nil {
			return err
		}
	}
	return nil
}

// ReadFile adds a hostfile, which has an entry on each line.
func (l *List) ReadFile(name string) error { return readLines(name, l.add) }

const maxFileSize = 16 << 20

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// readLines passes on each line of a file that has more than blanks and a comment.
func readLines(name string, use func(line string) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileSize {
		return errors.New("it is over 16 MiB, and so is no list of hosts")
	}
	empty := true
	for i, line := range lineEnd.Split(string(text), -1) {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		empty = false
		if err := use(line); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if empty {
		return errors.New("it names no host: write one on each line")
	}
	return nil
}
