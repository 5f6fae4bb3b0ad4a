package pario

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

// A LinesOption changes where [OpenLines] may cut a file.
type LinesOption func(*lineCutter)

// Quoted keeps a line break inside "…" from ending a run, as CSV needs. OpenLines then
// scans the file once before it returns, each member a share.
//
// Quotes must follow RFC 4180, with commas, semicolons, tabs or bars between the fields;
// spaces may precede an opening quote. A quote that opens inside a field, has text right
// after it, or is never closed is an error on all members, with its line. So is a line that
// ends with "\r" alone. A pipe cannot be scanned ahead, so there rank 0's Read returns the error.
func Quoted() LinesOption { return func(c *lineCutter) { c.quoted = true } }

var (
	openLinesKind  = team.NewKind("pario.OpenLines")
	openQuotedKind = team.NewKind("pario.OpenLines[Quoted]")
)

// OpenLines is a collective call that divides a text file among the members of a team.
// Each gets a run of whole lines, which may be empty, for a parser such as bufio.Scanner,
// csv.Reader or json.Decoder. A line ends with "\n". The runs in rank order are the file,
// byte for byte, so rank 0 has the first line and any byte-order mark.
//
// All members pass the same name and options, and get the same error. A pipe, standard
// input, or a file of unknown size goes whole to rank 0. Compressed and UTF-16 files
// are refused. Read and Close involve no other member.
func OpenLines(t *pgas.Team, name string, opts ...LinesOption) (io.ReadCloser, error) {
	c := lineCutter{file: &file{name: name, team: (*team.Team)(t).Check("pario: OpenLines")}}
	for _, opt := range opts {
		opt(&c)
	}
	kind := openLinesKind
	if c.quoted {
		kind = openQuotedKind
	}
	c.team.Begin(kind, nil, team.Args{A: int(team.MixText(0, name))}, 0)
	c.team.Detail(quoted(name))
	defer c.team.End()
	run, err := c.open()
	if err != nil {
		return nil, errors.Join(err, c.closeDescriptors())
	}
	return lines{run, c.file}, nil
}

// lines is one member's run.
type lines struct {
	io.Reader
	file *file
}

func (l lines) Close() error { return l.file.closeDescriptors() }

// lineCutter is one member's part in dividing a file.
type lineCutter struct {
	*file
	quoted bool
}

const scanBufferSize = 64 << 10

func (c *lineCutter) open() (io.Reader, error) {
	t := c.team
	var whole io.Reader = bytes.NewReader(nil)
	var size int64
	var before fileio.Identity
	var err error
	if t.Rank() == 0 {
		whole, size, err = c.openOnRoot()
	}
	if t.Rank() == 0 && err == nil {
		before, err = c.identity()
	}
	if err := c.agree(t, "open", err); err != nil {
		return nil, err
	}
	size = broadcast(t, size)
	if size == 0 {
		return whole, nil
	}
	if err := c.openOnOthers(broadcast(t, before)); err != nil {
		return nil, err
	}
	starts, err := c.cutAtLines(size)
	if err == nil && c.quoted {
		starts, err = c.cutAtRecords(starts)
	}
	if err != nil {
		return nil, err
	}
	return c.section(starts[t.Rank()], starts[t.Rank()+1]), nil
}

// openOnRoot returns a reader of the whole file, and its size if it can be divided, or else 0.
func (c *lineCutter) openOnRoot() (whole io.Reader, size int64, err error) {
	c.os, err = os.Open(c.name)
	if err != nil {
		return nil, 0, err
	}
	buffered := bufio.NewReader(c.os)
	head, err := buffered.Peek(signatureSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	if err := checkIsText(head); err != nil {
		return nil, 0, err
	}
	whole = buffered
	if c.quoted {
		whole = &quoteChecker{from: buffered, name: c.name, scan: scanFromStart(head)}
	}
	return whole, divisibleSize(c.os), nil
}

// divisibleSize returns the size of a file that all members can read at any offset, or else 0.
func divisibleSize(f *os.File) int64 {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	if input, err := os.Stdin.Stat(); err == nil && os.SameFile(info, input) {
		return 0 // on other PEs, /dev/stdin is another file
	}
	if n, _ := f.ReadAt(make([]byte, 1), info.Size()-1); n == 0 {
		return 0 // the files in /proc and /sys give a size that is not theirs
	}
	return info.Size()
}

// openOnOthers fails unless the name leads all members to the file that rank 0 has identified.
func (c *lineCutter) openOnOthers(before fileio.Identity) (err error) {
	t := c.team
	var own fileio.Identity
	if t.Rank() != 0 {
		c.os, err = os.Open(c.name)
	}
	if t.Rank() != 0 && err == nil {
		own, err = c.identity()
	}
	t.Step()
	if t.Rank() == 0 {
		own, err = c.identity()
	}
	after := broadcast(t, own)
	if err == nil && !own.Matches(before, after) {
		err = errOtherFile
	}
	err = c.agree(t, "open", err)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w, though PE %d has it: use a path in a directory that all members share", err, t.WorldRank(0))
	}
	return err
}

func (c *lineCutter) identity() (fileio.Identity, error) {
	info, err := c.os.Stat()
	if err != nil {
		return fileio.Identity{}, err
	}
	return fileio.Identify(c.os, info), nil
}

// nowhere is the start of a run that is empty, until fillStarts.
const nowhere = -1

// cutAtLines returns where each member's run starts, and then the size. A member's run
// is the lines that start in its even share, so nobody reads beyond that to find it.
func (c *lineCutter) cutAtLines(size int64) (starts []int64, err error) {
	t := c.team
	share := (size-1)/int64(t.Size()) + 1
	from := min(int64(t.Rank())*share, size)
	var start int64
	if t.Rank() != 0 {
		start, err = c.firstLineIn(from, min(from+share, size))
	}
	if err := c.agree(t, "read", err); err != nil {
		return nil, err
	}
	team.Exchange(t, start)
	for member := range t.Size() {
		starts = append(starts, *team.PayloadOf[int64](t, member))
	}
	return fillStarts(append(starts, size)), nil
}

func (c *lineCutter) firstLineIn(from, to int64) (start int64, err error) {
	at := from - 1 // a line starts after a newline
	start = nowhere
	err = c.scan(at, to-1, func(chunk []byte) (more bool) {
		if i := bytes.IndexByte(chunk, '\n'); i >= 0 {
			start = at + int64(i) + 1
		}
		at += int64(len(chunk))
		return start == nowhere
	})
	return start, err
}

// fillStarts makes each empty run start where the next one does.
func fillStarts(starts []int64) []int64 {
	for i := len(starts) - 2; i >= 0; i-- {
		if starts[i] == nowhere {
			starts[i] = starts[i+1]
		}
	}
	return starts
}

// scan passes a range of the file to use, in chunks, until that wants no more.
func (c *lineCutter) scan(from, to int64, use func(chunk []byte) (more bool)) error {
	defer c.team.Suspend()() // this is work, and no wait
	buffer, section := make([]byte, min(to-from, scanBufferSize)), c.section(from, to)
	for more := true; more && section.at < to; {
		n, err := section.Read(buffer)
		if err != nil {
			return err
		}
		more = use(buffer[:n])
	}
	return nil
}

func (c *lineCutter) section(from, to int64) *section { return &section{c.os, from, to} }

// section is an io.SectionReader that does not take a file's early end for its own.
type section struct {
	file    *os.File
	at, end int64
}

var errShrunk = fmt.Errorf("the file has become shorter since it was opened: %w", io.ErrUnexpectedEOF)

func (s *section) Read(p []byte) (int, error) {
	if s.at == s.end {
		return 0, io.EOF
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.end-s.at)], s.at)
	s.at += int64(n)
	if errors.Is(err, io.EOF) {
		err = &fs.PathError{Op: "read", Path: s.file.Name(), Err: errShrunk}
	}
	return n, err
}
