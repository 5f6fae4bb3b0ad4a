package hostlist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// This file has Slurm's notation for many hosts, as in rack[1-2]n[01-04,07].

// The limits on ranges, which bound the time and memory that a short list can ask for.
const (
	maxNames      = 1 << 16 // from all the ranges of a list
	maxNameLength = 512     // with the user and the count
)

// rangeForm leaves out the brackets round an IP address, which has a colon or a dot.
var rangeForm = regexp.MustCompile(`\[[\d, -]*\]`)

// splitList splits at the commas that are not in brackets.
func splitList(list string) (entries []string) {
	start, inBrackets := 0, false
	for i, c := range list {
		switch {
		case c == '[' || c == ']':
			inBrackets = c == '['
		case c == ',' && !inBrackets:
			entries, start = append(entries, list[start:i]), i+1
		}
	}
	return append(entries, list[start:])
}

// expand returns the words that a word with ranges stands for. The last range varies fastest.
func (l *List) expand(word string) ([]string, error) {
	ranges := rangeForm.FindAllString(word, maxNameLength+1)
	if ranges == nil {
		return []string{word}, nil
	}
	texts := rangeForm.Split(word, len(ranges)+1) // one before each range, and one after the last
	numbers, count, length := make([][]string, len(ranges)), 1, len(strings.Join(texts, ""))
	for i, r := range ranges {
		var width int
		var err error
		numbers[i], width, err = parseRange(r, (maxNames-l.expanded)/count)
		if err != nil {
			return nil, err
		}
		count, length = count*len(numbers[i]), length+width
	}
	if length > maxNameLength {
		return nil, fmt.Errorf("%.80q makes names of over %d bytes, which no host has", word, maxNameLength)
	}
	l.expanded += count

	words := make([]string, count)
	for n := range words {
		name, repeats := []byte(texts[0]), count
		for i, choices := range numbers {
			repeats /= len(choices)
			name = append(append(name, choices[n/repeats%len(choices)]...), texts[i+1]...)
		}
		words[n] = string(name)
	}
	return words, nil
}

// parseRange returns at most limit numbers, and the length of the longest. Each is padded with
// zeros to the length of the first of its span.
func parseRange(r string, limit int) (numbers []string, width int, err error) {
	const maxDigits = 18
	for span := range strings.SplitSeq(strings.Trim(r, "[]"), ",") {
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 63)
		last, errLast := strconv.ParseUint(to, 10, 63)
		if errFirst != nil || errLast != nil || first > last || len(from) > maxDigits {
			return nil, 0, fmt.Errorf("%.80q is not a range: write one as in [1-4] or [01-04,07], the lower number first", r)
		}
		if last-first >= uint64(limit-len(numbers)) {
			return nil, 0, fmt.Errorf("with %.80q the ranges name over %d hosts: narrow them", r, maxNames)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
		width = max(width, len(numbers[len(numbers)-1]))
	}
	return numbers, width, nil
}
