package executable

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// A Go executable loads two things that say how it was built and not what it does: a
// table with the path of each source file, and the build information, with the flags and
// the commit. To skip them is not enough. Their lengths move what follows, and so change
// addresses all through the code and data, which no relocations point out.
//
// So every field that looks like an address of data is taken out of the content, and only
// the bits that the move leaves in place are compared. A number that is mistaken for an
// address then does no harm. The price: where the layouts differ, a change to nothing but
// the other bits of such fields is missed. An address that is overlooked makes like builds
// differ, which is safe.

// These are the bits of an address that each level compares.
var (
	constantBits = [...]uint64{all, 8 - 1}            // the build information lies among the constants
	variableBits = [...]uint64{all, 4096 - 1, 32 - 1} // the paths move them by pages, and a copy of that by less
)

const all = 1<<64 - 1

// span is a range of addresses.
type span struct{ start, end uint64 }

func (s span) has(address uint64) bool { return s.start <= address && address < s.end }

// goImage adds the sections of a Go executable to a digest.
type goImage struct {
	*elf.File
	digest    *Digest
	data      span // all that may move
	constants span // .rodata
	info      span // the build information, among the constants

	toConstants, toVariables []uint64 // the addresses in the current section
}

// readGoImage fills in the digest's layouts. It returns nil unless Go made the executable.
func readGoImage(f *elf.File, d *Digest) (*goImage, error) {
	header, rodata := f.Section(".go.buildinfo"), f.Section(".rodata")
	if header == nil || rodata == nil || f.Class != elf.ELFCLASS64 {
		return nil, nil
	}
	record, err := header.Data()
	if err != nil {
		return nil, err
	}
	constants, err := rodata.Data()
	if err != nil {
		return nil, err
	}
	g := &goImage{File: f, digest: d, data: span{start: rodata.Addr}, constants: span{rodata.Addr, rodata.Addr + rodata.Size}}
	info := buildInfo(record)
	if at := bytes.Index(constants, info); at >= 0 && len(info) > 0 {
		end := min(roundUp(uint64(at+len(info)+1), 8), rodata.Size) // it ends in a zero
		g.info = span{rodata.Addr + uint64(at), rodata.Addr + end}
	}
	d.constants[0].layout.add(g.info.start, g.info.end)
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_WRITE != 0 {
			d.variables[0].layout.add(s.Addr)
			d.variables[1].layout.add(s.Addr & variableBits[1])
			g.data.end = max(g.data.end, roundUp(s.Addr+s.Size, 16<<20)) // so that like builds agree on it
		}
	}
	return g, nil
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

// buildInfo returns the copy of the build information in a .go.buildinfo section. That
// holds 32 bytes, and then two strings after their lengths: Go's version, and this.
func buildInfo(record []byte) (text []byte) {
	record = record[min(32, len(record)):]
	for range 2 {
		length, n := binary.Uvarint(record)
		if n <= 0 || length > uint64(len(record)-n) {
			return nil
		}
		text, record = record[n:][:length], record[n:][length:]
	}
	return text
}

func (g *goImage) add(s *elf.Section) error {
	if strings.HasSuffix(s.Name, ".gopclntab") || strings.HasPrefix(s.Name, ".go.") { // the linker's own records
		return nil
	}
	data, err := s.Data()
	if err != nil {
		return err
	}
	g.toConstants, g.toVariables = g.toConstants[:0], g.toVariables[:0]
	switch isCode := s.Flags&elf.SHF_EXECINSTR != 0; {
	case s.Type == elf.SHT_RELA: // Go's linker also leaves the addresses in the data
		return nil
	case isCode && g.Machine == elf.EM_X86_64:
		g.takeDisplacements(data, s.Addr)
		g.takeImmediates(data)
	case isCode && g.Machine == elf.EM_AARCH64:
		g.takePages(data, s.Addr)
	case s.Name == ".noptrdata":
		// These are the program's plain numbers. The only addresses are the linker's, of things nearby.
		g.takePointers(data, span{s.Addr - 4096, s.Addr + s.Size})
	case s.Name == ".rodata" && g.info != span{}:
		data = slices.Delete(data, int(g.info.start-s.Addr), int(g.info.end-s.Addr))
		g.takePointers(data, g.data)
		_, _ = g.digest.constants[0].sum.Write(data)
		data = withoutPadding(data)
	case !isCode:
		g.takePointers(data, g.data)
	}
	_, _ = g.digest.content.Write(data)
	addLevels(g.digest.constants[:], constantBits[:], g.toConstants)
	addLevels(g.digest.variables[:], variableBits[:], g.toVariables)
	return nil
}

func addLevels(levels []level, bits, addresses []uint64) {
	for i, mask := range bits {
		for k := range addresses {
			addresses[k] &= mask
		}
		levels[i].sum.add(addresses...)
	}
}

// withoutPadding drops the words of zeros, which come and go as constants move.
func withoutPadding(data []byte) []byte {
	kept := data[:0]
	for word := range slices.Chunk(data, 8) {
		if len(word) < 8 || [8]byte(word) != [8]byte{} {
			kept = append(kept, word...)
		}
	}
	return kept
}

func (g *goImage) take(address uint64) {
	if g.constants.has(address) {
		g.toConstants = append(g.toConstants, address)
	} else {
		g.toVariables = append(g.toVariables, address)
	}
}
