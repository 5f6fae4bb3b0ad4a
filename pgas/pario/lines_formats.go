package pario

import (
	"bytes"
	"fmt"
)

// signatureSize is enough of a file's start to tell its format.
const signatureSize = 10

// checkIsText refuses the formats in which a byte of value '\n' need not end a line.
func checkIsText(head []byte) error {
	has := func(signature string) bool { return bytes.HasPrefix(head, []byte(signature)) }
	compressed := func(format, program string) error {
		return fmt.Errorf("the file is compressed with %s, so it cannot be divided into lines: unpack it with %s", format, program)
	}
	wide := func(encoding string) error {
		return fmt.Errorf("the text is in %s, so it cannot be divided into lines: save it as UTF-8, or convert it with `iconv -f %[1]s -t UTF-8`", encoding)
	}
	switch {
	case has("\x1f\x8b"):
		return compressed("gzip", "gunzip")
	case has("BZh") && bytes.HasSuffix(head, []byte("1AY&SY")):
		return compressed("bzip2", "bunzip2")
	case has("\xfd7zXZ\x00"):
		return compressed("xz", "unxz")
	case has("\x28\xb5\x2f\xfd"):
		return compressed("Zstandard", "unzstd")
	case has("\x04\x22\x4d\x18"):
		return compressed("LZ4", "unlz4")
	case has("PK\x03\x04"):
		return compressed("zip", "unzip, or if it is a spreadsheet, save it as CSV")
	case has("\xff\xfe\x00\x00"), has("\x00\x00\xfe\xff"):
		return wide("UTF-32")
	case has("\xff\xfe"), has("\xfe\xff"):
		return wide("UTF-16")
	case len(head) < 4:
	case head[0] != 0 && head[1] == 0 && head[3] == 0: // two Latin letters, with no byte-order mark
		return wide("UTF-16LE")
	case head[0] == 0 && head[1] != 0 && head[2] == 0:
		return wide("UTF-16BE")
	}
	return nil
}
