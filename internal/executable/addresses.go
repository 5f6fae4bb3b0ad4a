package executable

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strings"
)

// This file finds the addresses of data in a Go executable, and takes them out.

// taken stands in the content for an address. A zero would hide which fields are nil.
const taken = 0xcccccccc

var le = binary.LittleEndian // as instructions are on both processors

// takePointers takes the words of data that lie in a span.
func (g *goImage) takePointers(data []byte, to span) {
	for ; len(data) >= 8; data = data[8:] {
		switch word := g.ByteOrder.Uint64(data); {
		case !to.has(word):
		case word == g.info.start && len(data) >= 16:
			clear(data[:16]) // the build information, as a string
		default:
			g.take(word)
			g.ByteOrder.PutUint64(data, taken)
		}
	}
}

// takeField takes 32 bits of an instruction, if they lead to data.
func (g *goImage) takeField(field []byte, base uint64) {
	if target := base + uint64(int32(le.Uint32(field))); g.data.has(target) {
		g.take(target)
		le.PutUint32(field, taken)
	}
}

// takeDisplacements takes amd64's RIP-relative operands, which follow a ModRM byte
// of the form 00xxx101.
func (g *goImage) takeDisplacements(code []byte, address uint64) {
	for i := 5; i+5 <= len(code); i++ {
		if code[i]&0xc7 == 0x05 && endsInOpcode([5]byte(code[i-5:i])) {
			g.takeField(code[i+1:], address+uint64(i+5))
		}
	}
}

// endsInOpcode reports whether a ModRM byte can follow some bytes.
func endsInOpcode(b [5]byte) bool {
	const oneByte = "\x63\x69\x6b\xc0\xc1\xc6\xc7\xd0\xd1\xd2\xd3\xf6\xf7\xfe\xff"
	switch op := b[4]; {
	case b[3] == 0x0f, b[2] == 0x0f && (b[3] == 0x38 || b[3] == 0x3a): // two bytes, and three
		return true
	case b[2] == 0xc5, b[1] == 0xc4, b[0] == 0x62: // VEX and EVEX
		return true
	default:
		return op < 0x40 && op&7 < 4 || 0x80 <= op && op <= 0x8d || strings.IndexByte(oneByte, op) >= 0
	}
}

// takeImmediates takes the absolute addresses that cgo brings to amd64. The C start-up code
// names the end of .data, and the C linker turns a load from the GOT into a move of 32 bits
// to a register of 64, which Go's compiler uses only for negative numbers.
func (g *goImage) takeImmediates(code []byte) {
	if data := g.Section(".data"); data != nil {
		end := le.AppendUint32(nil, uint32(roundUp(data.Addr+data.Size, 8)))
		for i := range occurrences(code, end) {
			le.PutUint32(code[i:], taken)
		}
	}
	for i := range occurrences(code, []byte{0xc7}) {
		if i > 0 && i+6 <= len(code) && code[i-1]&0xfe == 0x48 && code[i+1]&0xf8 == 0xc0 {
			g.takeField(code[i+2:], 0)
		}
	}
}

// occurrences yields each index of a pattern in code, which may change meanwhile.
func occurrences(code, pattern []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := bytes.Index(code[from:], pattern)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + len(pattern)
		}
	}
}

// takePages takes arm64's ADRP, with the offset in the page if the next instruction has it.
func (g *goImage) takePages(code []byte, address uint64) {
	for i := 0; i+8 <= len(code); i += 4 {
		adrp, next := le.Uint32(code[i:]), le.Uint32(code[i+4:])
		if adrp&0x9f000000 != 0x90000000 {
			continue
		}
		pages := int32(adrp<<8)>>13<<2 | int32(adrp>>29&3)
		target, offset := (address+uint64(i))&^0xfff+uint64(pages)<<12, next>>10&0xfff
		switch {
		case next>>5&31 != adrp&31: // it uses another register
			offset = 0
		case next&0xffc00000 == 0x91000000: // ADD
			target += uint64(offset)
		case next&0x3b000000 == 0x39000000: // a load or store, whose offset is in units of its size
			scale := next >> 30
			if next&0x04800000 == 0x04800000 { // of 128 bits
				scale = 4
			}
			target += uint64(offset) << scale
		default:
			offset = 0
		}
		if g.data.has(target) {
			g.take(target)
			le.PutUint32(code[i:], adrp&0x9f00001f)
			le.PutUint32(code[i+4:], next&^(offset<<10))
		}
	}
}
