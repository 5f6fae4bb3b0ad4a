package pario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/goshmem/goshmem/internal/team"
)

// Whether a line starts inside a quoted field depends on all the text before it. So each
// member scans its lines on both assumptions at once, and publishes the two outcomes.
// Rank 0 starts outside, and each outcome then says which of the next member's is true.

// cutAtRecords moves each start on to the first line that starts outside quotes.
func (c *lineCutter) cutAtRecords(lineStarts []int64) (starts []int64, err error) {
	t := c.team
	from := lineStarts[t.Rank()]
	scans := bothScans{
		outside: quoteScan{at: from, firstRecord: from, last: '\n', openedOn: earlier},
		inside:  quoteScan{at: from, firstRecord: nowhere, last: '\n', openedOn: earlier, open: true},
	}
	err = c.scan(from, lineStarts[t.Rank()+1], func(chunk []byte) (more bool) {
		if scans.outside.at == 0 {
			scans.outside = scanFromStart(chunk)
		}
		scans.outside.feed(chunk)
		scans.inside.feed(chunk)
		return scans.outside.fault == noFault || scans.inside.fault == noFault
	})
	if err := c.agree(t, "read", err); err != nil {
		return nil, err
	}

	team.Exchange(t, scans)
	var sofar quoteScan
	for member := 0; member < t.Size() && sofar.fault == noFault; member++ {
		sofar = team.PayloadOf[bothScans](t, member).after(sofar)
		starts = append(starts, sofar.firstRecord)
	}
	if err := sofar.verdict(c.name); err != nil {
		return nil, err
	}
	return fillStarts(append(starts, lineStarts[t.Size()])), nil
}

// bothScans holds the scans of some lines, by where they are assumed to start.
type bothScans struct{ outside, inside quoteScan }

// after returns the scan that continues the given one, with lines counted from the start of that.
func (b *bothScans) after(before quoteScan) quoteScan {
	s := b.outside
	if before.open {
		s = b.inside
	}
	s.line += before.line
	if s.openedOn == earlier {
		s.openedOn = before.openedOn
	} else {
		s.openedOn += before.line
	}
	return s
}

// quoteScan follows the quotes in a text, up to the first that is misplaced. It holds no pointers.
type quoteScan struct {
	at          int64 // offset in the file
	firstRecord int64 // offset of the first line that starts outside quotes, or nowhere
	line        int   // newlines so far
	openedOn    int   // the line of the latest quoted field, or earlier
	skip        int   // bytes of a byte-order mark that are yet to come
	last        byte  // the latest byte that is not a space
	open        bool  // the quotes so far leave a field open
	fault       quoteFault
}

// earlier is the line of a field that was opened before the scan began.
const earlier = -1

type quoteFault byte

const (
	noFault quoteFault = iota
	opensInsideField
	textFollows
	loneReturn
)

// scanFromStart returns a scan for a file that begins with head.
func scanFromStart(head []byte) quoteScan {
	return quoteScan{last: '\n', skip: len(head) - len(bytes.TrimPrefix(head, []byte("\ufeff")))}
}

func (s *quoteScan) feed(data []byte) {
	skipped := min(s.skip, len(data))
	s.skip -= skipped
	s.at += int64(skipped)
	for data = data[skipped:]; len(data) > 0 && s.fault == noFault; {
		n := bytes.IndexByte(data, '"')
		switch {
		case n < 0:
			n = len(data)
			s.feedText(data)
		case n > 0:
			s.feedText(data[:n])
		default:
			n = 1
			s.feedQuote()
		}
		s.at += int64(n)
		data = data[n:]
	}
}

func separatesFields(b byte) bool { return strings.IndexByte(",;\t|\r\n", b) >= 0 }

// feedText takes some bytes with no quote among them.
func (s *quoteScan) feedText(text []byte) {
	if !s.open && s.last == '"' && !separatesFields(text[0]) {
		s.fault = textFollows
		return
	}
	if !s.open && s.findLoneReturn(text) {
		return
	}
	if !s.open && s.firstRecord == nowhere {
		if i := bytes.IndexByte(text, '\n'); i >= 0 {
			s.firstRecord = s.at + int64(i) + 1
		}
	}
	s.line += bytes.Count(text, []byte{'\n'})
	if text = bytes.TrimRight(text, " "); len(text) > 0 {
		s.last = text[len(text)-1]
	}
}

// findLoneReturn faults on a "\r" that no "\n" follows. A parser would take a file whose
// lines end so for a single record.
func (s *quoteScan) findLoneReturn(text []byte) (found bool) {
	rest, afterReturn := text, s.last == '\r'
	for len(rest) > 0 {
		if afterReturn && rest[0] != '\n' {
			s.fault = loneReturn
			s.line += bytes.Count(text[:len(text)-len(rest)], []byte{'\n'})
			return true
		}
		_, rest, afterReturn = bytes.Cut(rest, []byte{'\r'})
	}
	return false
}

// feedQuote takes a doubled quote as one that closes the field, and one that opens it again.
func (s *quoteScan) feedQuote() {
	switch {
	case s.open || s.last == '"':
	case s.last == '\r':
		s.fault = loneReturn
	case separatesFields(s.last):
		s.openedOn = s.line
	default:
		s.fault = opensInsideField
	}
	s.open, s.last = !s.open, '"'
}

// verdict returns the error of a scan from the start of a file to its end, or to a fault.
func (s *quoteScan) verdict(name string) error {
	const remedy = `enclose the whole field in quotes, and write a quote within it as ""`
	var cause error
	switch {
	case s.fault == opensInsideField:
		cause = fmt.Errorf("line %d: a quote opens inside a field: %s", s.line+1, remedy)
	case s.fault == textFollows && s.openedOn == s.line:
		cause = fmt.Errorf("line %d: text follows a closing quote: %s", s.line+1, remedy)
	case s.fault == textFollows:
		cause = fmt.Errorf("line %d: a quote opens a field, and text follows the next one, on line %d: %s", s.openedOn+1, s.line+1, remedy)
	case s.fault == loneReturn:
		cause = fmt.Errorf("line %d: a carriage return has no line feed after it: save the file with LF or CRLF line ends", s.line+1)
	case s.open:
		cause = fmt.Errorf("line %d: a quote is never closed: %s", s.openedOn+1, remedy)
	default:
		return nil
	}
	return fmt.Errorf("pario: %w", &fs.PathError{Op: "read", Path: name, Err: cause})
}

// quoteChecker scans a file that can be read only once, as it passes.
type quoteChecker struct {
	from io.Reader
	name string
	scan quoteScan
}

func (q *quoteChecker) Read(p []byte) (int, error) {
	n, err := q.from.Read(p)
	q.scan.feed(p[:n])
	if q.scan.fault != noFault {
		return 0, q.scan.verdict(q.name)
	}
	if errors.Is(err, io.EOF) && q.scan.open {
		err = q.scan.verdict(q.name)
	}
	return n, err
}
