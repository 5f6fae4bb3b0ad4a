package team

import (
	"math/bits"
	"runtime"
	"strings"
	"sync"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
)

// Operator names a reduction's built-in operator in the same way on every PE.
//
// Go cannot compare functions, so one is recognised by the name of its code. In generic
// code a built-in is wrapped in a closure, which looks like any other. So members that
// agree may differ in whether they recognise their operator, and it cannot be in a call's tag.
type Operator uint8

// The operators.
const (
	Unrecognised Operator = iota
	Sum
	Prod
	Min
	Max
	And
	Or
	Xor
)

var operatorNames = [...]string{"another operator", "Sum", "Prod", "Min", "Max", "And", "Or", "Xor"}

func (o Operator) String() string { return operatorNames[o] }

// operators maps the address of a function's code to its Operator.
var operators sync.Map

// codeOf returns the address of a function's code, to which a func value points.
func codeOf[T any](op func(dst, a, b []T)) uintptr { return **mem.As[*uintptr](&op) }

// DeclareOperator has every closure with op's code recognised as o.
func DeclareOperator[T any](op func(dst, a, b []T), o Operator) { operators.Store(codeOf(op), o) }

// Note is what a member tells the others of its reduction, in a byte of its payload: its
// Operator, and whether it has a buffer that it may share with another.
type Note uint8

const foreignBuffer Note = 8

// Operator returns the member's operator.
func (n Note) Operator() Operator { return Operator(n % foreignBuffer) }

// lastReduction caches a Note, since loops repeat a call.
type lastReduction struct {
	code, dst, src uintptr
	note           Note
}

// NoteOf returns the caller's note for a reduction or scan.
func NoteOf[T any](t *Team, op func(dst, a, b []T), dst, src []T) Note {
	inline.Inner(func() {
		if last := &t.lastReduction; last.code != codeOf(op) || last.dst != mem.Address(dst) || last.src != mem.Address(src) {
			t.makeNote(codeOf(op), mem.Address(dst), mem.Address(src))
		}
	})
	return t.lastReduction.note
}

func (t *Team) makeNote(code, dst, src uintptr) {
	note := Note(t.lastReduction.note.Operator())
	if code != t.lastReduction.code {
		note = Note(recognise(code))
	}
	if t.isForeign(t.offsetOf(dst)) || t.isForeign(t.offsetOf(src)) {
		note |= foreignBuffer
	}
	t.lastReduction = lastReduction{code, dst, src, note}
}

func recognise(code uintptr) Operator {
	known, ok := operators.Load(code)
	if !ok {
		known, _ = operators.LoadOrStore(code, operatorAt(code))
	}
	return known.(Operator)
}

func operatorAt(code uintptr) Operator {
	// Func is nil if the code starts with an inlined call, whose name says nothing of the rest.
	frame, _ := runtime.CallersFrames([]uintptr{code}).Next()
	if name, ours := strings.CutPrefix(frame.Function, diag.Module+"/pgas/collective."); ours && frame.Func != nil {
		for o := Sum; o <= Xor; o++ {
			if name == o.String()+"[...]" {
				return o
			}
		}
	}
	return Unrecognised
}

// PlainNotes reports quickly that CompareNotes would have nothing to find.
func (t *Team) PlainNotes(place int) (plain bool) {
	inline.Outer(func() {
		own := t.lastReduction.note
		differences := own & foreignBuffer
		for member := range t.size {
			if member != t.rank { // the caller's own payload may have moved to a reader's cache
				differences |= own ^ Note(t.group.Payload(member)[place])
			}
		}
		plain = differences == 0
	})
	return plain
}

// CompareNotes reads the notes at one place in the last payloads, and ends the job if two
// members have recognised different operators.
func (t *Team) CompareNotes(place int) (allRecognised, anyForeign bool) {
	own := t.lastReduction.note
	if t.PlainNotes(place) {
		return own.Operator() != Unrecognised, false
	}
	var seen uint
	for member := range t.size {
		note := Note(t.Payload(member)[place])
		seen, anyForeign = seen|1<<note.Operator(), anyForeign || note&foreignBuffer != 0
	}
	if bits.OnesCount(seen&^(1<<Unrecognised)) > 1 {
		t.Detail(own.Operator())
		t.Step() // or the report might show a member as it was before it named its operator
		t.job.FailMismatch(t.members, t.describeCall)
	}
	return seen&(1<<Unrecognised) == 0, anyForeign
}
