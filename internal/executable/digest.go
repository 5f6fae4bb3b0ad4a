package executable

import (
	"debug/elf"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"sync"
)

// Digest stands for a build. It is free of pointers. It guards against accidents, and
// not against a forger.
type Digest struct {
	content   checksum // of all but the addresses in a Go program
	constants [2]level // of the addresses of constants
	variables [3]level // of the addresses of variables
}

// level is a sum of those bits of some addresses that like builds with one layout have in common.
// Each level of a list asks less of the layout than the one before, and the last asks nothing.
type level struct{ layout, sum checksum }

// Matches reports whether two builds hold the same code and data.
func (d Digest) Matches(other Digest) bool {
	return d.content == other.content && agree(d.constants[:], other.constants[:]) && agree(d.variables[:], other.variables[:])
}

// agree compares the sums at the first level at which the layouts are the same.
func agree(a, b []level) bool {
	for a[0].layout != b[0].layout {
		a, b = a[1:], b[1:]
	}
	return a[0].sum == b[0].sum
}

// OwnDigest returns the digest of the file that this process runs. Only the first call reads it.
var OwnDigest = sync.OnceValues(func() (Digest, error) {
	file, err := Open()
	if err != nil {
		return Digest{}, err
	}
	defer func() { _ = file.Close() }()
	return Read(file)
})

// Read returns the digest of an executable. Of one that is not ELF, or has lost its
// section headers, every byte counts.
func Read(file io.ReaderAt) (d Digest, err error) {
	f, err := elf.NewFile(file)
	if err != nil || len(f.Sections) == 0 {
		_, err = io.Copy(&d.content, io.NewSectionReader(file, 0, math.MaxInt64))
		return d, err
	}
	goImage, err := readGoImage(f, &d)
	if err != nil {
		return d, err
	}
	for _, s := range f.Sections {
		switch {
		case !counts(s):
		case s.Type == elf.SHT_NOBITS:
			d.content.add(s.Size)
		case goImage != nil:
			err = goImage.add(s)
		default:
			_, err = io.Copy(&d.content, s.Open())
		}
		if err != nil {
			return d, err
		}
	}
	// A call of sin differs from one of cos only here.
	imports, _ := f.DynamicSymbols() // a static executable has none
	for _, symbol := range imports {
		_, _ = d.content.Write(append([]byte(symbol.Name), 0))
	}
	return d, nil
}

// counts reports whether a section holds the program's code or data. That leaves out notes,
// the dynamic linker's tables but for relocations, and the unwinder's.
func counts(s *elf.Section) bool {
	if s.Flags&elf.SHF_ALLOC == 0 || s.Name == ".interp" || s.Name == ".plt" || strings.HasPrefix(s.Name, ".eh_frame") {
		return false
	}
	switch s.Type {
	case elf.SHT_PROGBITS, elf.SHT_NOBITS, elf.SHT_RELA, elf.SHT_REL, elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return true
	}
	return false
}

// checksum is two CRCs with different polynomials, both of which processors compute at
// the speed of memory.
type checksum struct{ ieee, castagnoli uint32 }

func (c *checksum) Write(p []byte) (int, error) {
	c.ieee = crc32.Update(c.ieee, crc32.IEEETable, p)
	c.castagnoli = crc32.Update(c.castagnoli, crc32.MakeTable(crc32.Castagnoli), p) // the table is made once
	return len(p), nil
}

func (c *checksum) add(words ...uint64) {
	bytes, _ := binary.Append(nil, binary.LittleEndian, words) // words have a fixed size
	_, _ = c.Write(bytes)
}
