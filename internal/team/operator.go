package team

import (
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

// OperatorOf recognises op, quickly if it is that of the team's last reduction.
func OperatorOf[T any](t *Team, op func(dst, a, b []T)) Operator {
	inline.Inner(func() {
		if codeOf(op) != t.lastCode {
			t.recognise(codeOf(op))
		}
	})
	return t.lastOperator
}

func (t *Team) recognise(code uintptr) {
	known, ok := operators.Load(code)
	if !ok {
		known, _ = operators.LoadOrStore(code, operatorAt(code))
	}
	t.lastCode, t.lastOperator = code, known.(Operator)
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

// CompareOperators ends the job if two members have recognised different operators. Each
// has left its own at one place in its last payload. It reports whether all recognised theirs.
func (t *Team) CompareOperators(place int) (allRecognised bool) {
	inline.Outer(func() {
		seen := uint(1) << (t.lastOperator % 8)
		for member := range t.size {
			if member != t.rank { // the caller's own payload may have moved to a reader's cache
				seen |= 1 << (t.group.Payload(member)[place] % 8)
			}
		}
		if recognised := seen &^ (1 << Unrecognised); recognised&(recognised-1) != 0 {
			t.failOnOperators()
		}
		allRecognised = seen&(1<<Unrecognised) == 0
	})
	return allRecognised
}

//go:noinline
func (t *Team) failOnOperators() {
	t.Detail(t.lastOperator)
	t.job.FailMismatch(t.members, t.describeCall)
}
