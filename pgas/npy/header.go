package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/goshmem/goshmem/pgas/internal/tiling"
)

// A file starts with the magic string, two bytes of version, and the length of a text: two
// little-endian bytes in version 1, and four in versions 2 and 3. The text is a Python
// dictionary, padded with spaces and a newline. The elements follow it.
const (
	magic     = "\x93NUMPY"
	maxText   = 10_000
	maxPrefix = len(magic) + 2 + 4 + maxText

	alignment    = 64 // of the elements, in the files that NumPy writes
	growthDigits = 21 // NumPy leaves room for the first length to grow to so many digits
)

// header describes the array in a file.
type header struct {
	dtype        dtype
	fortranOrder bool
	shape        []int
	length       int // in bytes, from the start of the file; set by parseHeader
}

// encode returns all that precedes the elements of an array in C order. Version 1 has
// room for any grid's shape.
func (h header) encode() []byte {
	lengths := make([]string, len(h.shape))
	for d, n := range h.shape {
		lengths[d] = strconv.Itoa(n)
	}
	tuple := strings.Join(lengths, ", ")
	if len(lengths) == 1 {
		tuple += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", h.dtype.descr(), tuple)
	text += strings.Repeat(" ", growthDigits-len(lengths[0]))
	const start = magic + "\x01\x00"
	text += strings.Repeat(" ", alignment-(len(start)+2+len(text)+1)%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}

var errShortHeader = fmt.Errorf("the file is cut short: it ends before its header does: %w", io.ErrUnexpectedEOF)

// parseHeader reads the header at the start of a file. The shape that it returns has at
// least one dimension, and the size of the whole file fits in an int.
func parseHeader(file []byte) (header, error) {
	switch {
	case bytes.HasPrefix(file, []byte("PK\x03\x04")), bytes.HasPrefix(file, []byte("PK\x05\x06")):
		return header{}, errors.New("it is an .npz archive: unzip it and load one of its .npy files, or save the array with numpy.save")
	case !strings.HasPrefix(magic, string(file[:min(len(file), len(magic))])):
		return header{}, fmt.Errorf("it is not a .npy file: it starts with %q, and numpy.save writes %q", file[:min(len(file), len(magic))], magic)
	case len(file) < len(magic)+2+4: // no text of version 1 is as short as two bytes
		return header{}, errShortHeader
	}
	major, minor, rest := file[len(magic)], file[len(magic)+1], file[len(magic)+2:]
	var length uint32
	switch {
	case major < 1 || major > 3 || minor != 0:
		return header{}, fmt.Errorf("it has version %d.%d of the format, and only 1.0, 2.0 and 3.0 can be loaded: %w", major, minor, errors.ErrUnsupported)
	case major == 1:
		length, rest = uint32(binary.LittleEndian.Uint16(rest)), rest[2:]
	default:
		length, rest = binary.LittleEndian.Uint32(rest), rest[4:]
	}
	if length > maxText {
		return header{}, fmt.Errorf("its header has %d bytes, past the limit of %d: the file is damaged, or is no array of numbers", length, maxText)
	}
	if len(rest) < int(length) {
		return header{}, errShortHeader
	}
	h, err := parseDictionary(string(rest[:length]))
	if err != nil {
		return header{}, err
	}
	h.length = len(file) - len(rest) + int(length)
	if len(h.shape) == 0 {
		h.shape = []int{1}
	}
	return h, h.checkSize()
}

func (h header) checkSize() error {
	if len(h.shape) > tiling.MaxDims {
		return fmt.Errorf("its array has %d dimensions, past the limit of %d", len(h.shape), tiling.MaxDims)
	}
	room := (math.MaxInt - h.length) / h.dtype.size
	for _, n := range h.shape {
		room /= max(n, 1)
	}
	if room == 0 {
		return fmt.Errorf("its header is damaged: shape %v is larger than any file", h.shape)
	}
	return nil
}

// parseDictionary takes the keys in any order, and any spacing, as Python would.
func parseDictionary(text string) (h header, err error) {
	p, seen := parser{rest: text}, map[string]bool{}
	p.sequence("{", "}", func() {
		key := p.quoted()
		p.expect(":")
		seen[key] = true
		switch key {
		case "descr":
			h.dtype = p.dtype()
		case "fortran_order":
			h.fortranOrder = p.boolean()
		case "shape":
			h.shape = nil
			p.sequence("(", ")", func() { h.shape = append(h.shape, p.length()) })
		default:
			p.fail(fmt.Errorf("its header is damaged: it has the unknown key %.40q", key))
		}
	})
	if p.skipSpace(); p.rest != "" {
		p.want("the end")
	}
	for _, key := range []string{"descr", "fortran_order", "shape"} {
		if !seen[key] {
			p.fail(fmt.Errorf("its header is damaged: it lacks the key %q", key))
		}
	}
	return h, p.err
}

// parser reads the few Python literals that a header has. It keeps its first error.
type parser struct {
	rest string
	err  error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) want(what string) {
	p.fail(fmt.Errorf("its header is damaged: want %s at %.40q", what, strings.TrimSpace(p.rest)))
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *parser) accept(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.want(strconv.Quote(token))
	}
}

// sequence reads items between brackets, with commas between and perhaps one after.
func (p *parser) sequence(opening, closing string, item func()) {
	p.expect(opening)
	for p.err == nil && !p.accept(closing) {
		item()
		if !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}

func (p *parser) quoted() string {
	p.accept("u") // Python 2's mark of Unicode
	if p.rest != "" && (p.rest[0] == '\'' || p.rest[0] == '"') {
		if text, rest, closed := strings.Cut(p.rest[1:], p.rest[:1]); closed {
			p.rest = rest
			return text
		}
	}
	p.want("a string")
	return ""
}

func (p *parser) boolean() bool {
	isTrue := p.accept("True")
	if !isTrue && !p.accept("False") {
		p.want("True or False")
	}
	return isTrue
}

func (p *parser) length() int {
	p.skipSpace()
	rest := strings.TrimLeft(p.rest, "0123456789")
	n, err := strconv.Atoi(p.rest[:len(p.rest)-len(rest)])
	if err != nil {
		p.want("a length")
		return 0
	}
	p.rest = strings.TrimPrefix(rest, "L") // Python 2's mark of a long integer
	return n
}

func (p *parser) dtype() dtype {
	if p.accept("[") {
		p.fail(errOtherElements("records with named fields"))
	}
	d, err := parseDtype(p.quoted())
	p.fail(err)
	return d
}
