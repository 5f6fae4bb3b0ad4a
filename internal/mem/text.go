package mem

import (
	"bytes"
	"strings"
)

// SetText stores text in a fixed-size field of shared memory, cut to fit.
func SetText(field []byte, text string) {
	if n := copy(field, text); n < len(field) {
		field[n] = 0
	}
}

// Text returns what SetText stored.
func Text(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return strings.ToValidUTF8(string(text), "")
}
