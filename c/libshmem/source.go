//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/edsrzf/mmap-go"
)

// sources remembers what has been looked up, since every long wait asks for its line.
var sources = struct {
	sync.Mutex
	lines   map[uintptr]string
	objects map[string]*dwarf.Data // by path; nil for one without debug information
}{lines: map[uintptr]string{0: "-"}, objects: map[string]*dwarf.Data{}}

// sourceLine returns the file and line of a call, given its return address. Without
// debug information it returns what addr2line needs, as in "ring+0x11a4".
func sourceLine(site uintptr) string {
	sources.Lock()
	defer sources.Unlock()
	if _, known := sources.lines[site]; !known {
		sources.lines[site] = lookUp(site - 1) // within the call instruction
	}
	return sources.lines[site]
}

func lookUp(address uintptr) string {
	object := C.object_at(C.uintptr_t(address))
	if object.path == nil {
		return fmt.Sprintf("%#x", address)
	}
	file, pc := C.GoString(object.path), uint64(address)-uint64(object.base)
	if _, known := sources.objects[file]; !known {
		sources.objects[file] = openDWARF(cmp.Or(file, "/proc/self/exe"))
	}
	if source, line := findLine(sources.objects[file], pc); line != 0 {
		return fmt.Sprintf("%s:%d", source, line)
	}
	return fmt.Sprintf("%s+%#x", path.Base(cmp.Or(file, os.Args[0])), pc)
}

// findLine returns line 0 if it finds none.
func findLine(data *dwarf.Data, pc uint64) (source string, line int) {
	if data == nil {
		return "", 0
	}
	entries := data.Reader()
	unit, err := entries.SeekPC(pc)
	if err != nil {
		return "", 0
	}
	lines, err := data.LineReader(unit)
	if err != nil || lines == nil {
		return "", 0
	}
	// LineReader.SeekPC takes the sequences to ascend, which those of main and of cold code do not.
	var row, next dwarf.LineEntry
	for ; lines.Next(&next) == nil; row = next {
		if row.File == nil || row.EndSequence || pc < row.Address || pc >= next.Address {
			continue
		}
		if path.Base(row.File.Name) == "shmem.h" { // one of the overloads of C++
			return inlinedAt(data, entries, lines.Files(), pc)
		}
		return row.File.Name, row.Line
	}
	return "", 0
}

// inlinedAt returns the call of the innermost function that is inlined at pc, given the entries of its unit.
func inlinedAt(data *dwarf.Data, entries *dwarf.Reader, files []*dwarf.LineFile, pc uint64) (source string, line int) {
	for {
		entry, err := entries.Next()
		if err != nil || entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return source, line
		}
		file, _ := entry.Val(dwarf.AttrCallFile).(int64)
		callLine, _ := entry.Val(dwarf.AttrCallLine).(int64)
		if entry.Tag != dwarf.TagInlinedSubroutine || file >= int64(len(files)) || files[file] == nil {
			continue
		}
		ranges, _ := data.Ranges(entry) // none on an error
		if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] }) {
			source, line = files[file].Name, int(callLine)
		}
	}
}

// openDWARF maps an object's debug sections. elf.File.DWARF would copy them, which for a
// large program is hundreds of megabytes in every PE.
func openDWARF(name string) *dwarf.Data {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // only read
	object, err := elf.NewFile(file)
	if err != nil {
		return nil
	}
	mapped, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil
	}
	section := func(name string) []byte {
		s := object.Section(".debug_" + name)
		if s == nil || s.Offset+s.FileSize > uint64(len(mapped)) {
			return nil
		}
		if s.Flags&elf.SHF_COMPRESSED == 0 {
			return mapped[s.Offset:][:s.FileSize]
		}
		contents, _ := s.Data() // without it, no line is found
		return contents
	}
	data, err := dwarf.New(section("abbrev"), nil, nil, section("info"), section("line"), nil, section("ranges"), section("str"))
	if err != nil {
		return nil
	}
	for _, name := range []string{"addr", "line_str", "rnglists", "str_offsets"} {
		_ = data.AddSection(".debug_"+name, section(name)) // never fails
	}
	return data
}
