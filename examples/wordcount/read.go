package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
)

// readWords calls use for each word in one of several parts of a file.
func readWords(name string, part, parts int, use func(word string)) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so it cannot be divided", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // only read
	start, startErr := boundary(file, part, parts)
	end, endErr := boundary(file, part+1, parts)
	words := bufio.NewScanner(io.NewSectionReader(file, start, end-start))
	words.Buffer(make([]byte, 64<<10), math.MaxInt)
	words.Split(bufio.ScanWords)
	for words.Scan() {
		use(words.Text())
	}
	return cmp.Or(startErr, endErr, words.Err())
}

// boundary returns where a part starts: at the first ASCII space from its even share
// on. The PEs on both sides find the same place, and it is inside no word or character.
func boundary(file *os.File, part, parts int) (int64, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if part == 0 || err != nil {
		return 0, err
	}
	at := size * int64(part) / int64(parts)
	for rest := bufio.NewReader(io.NewSectionReader(file, at, size-at)); at < size; at++ {
		if c, err := rest.ReadByte(); err != nil || strings.IndexByte(" \t\n\v\f\r", c) >= 0 {
			return at, err
		}
	}
	return size, nil
}
