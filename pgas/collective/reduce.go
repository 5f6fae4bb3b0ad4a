package collective

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// Reduce sets dst[i], on every member, to op over all members' src[i]. The
// destination may be the source.
func Reduce[T any](t *pgas.Team, op Op[T], dst, src []T) { combine(t, &reduction, op, dst, src) }

// Scan is Reduce over the members up to and including the caller.
func Scan[T any](t *pgas.Team, op Op[T], dst, src []T) { combine(t, &inclusive, op, dst, src) }

// ExScan is Reduce over the members before the caller. Rank 0 gets zero values.
func ExScan[T any](t *pgas.Team, op Op[T], dst, src []T) { combine(t, &exclusive, op, dst, src) }

// ReduceValue is Reduce for one value.
func ReduceValue[T any](t *pgas.Team, op Op[T], x T) T { return combineValue(t, &reduction, op, x) }

// ScanValue is Scan for one value.
func ScanValue[T any](t *pgas.Team, op Op[T], x T) T { return combineValue(t, &inclusive, op, x) }

// ExScanValue is ExScan for one value.
func ExScanValue[T any](t *pgas.Team, op Op[T], x T) T { return combineValue(t, &exclusive, op, x) }

// A scope says which members' operands go into a member's result.
type scope struct {
	call string
	kind *team.Kind
}

var (
	reduction = scope{"collective: Reduce", team.NewKind("collective.Reduce", "length")}
	inclusive = scope{"collective: Scan", team.NewKind("collective.Scan", "length")}
	exclusive = scope{"collective: ExScan", team.NewKind("collective.ExScan", "length")}
)

func (s *scope) operands(t *team.Team) int {
	switch s {
	case &inclusive:
		return t.Rank() + 1
	case &exclusive:
		return t.Rank()
	}
	return t.Size()
}

func combineValue[T any](t *pgas.Team, s *scope, op Op[T], x T) T {
	buffer := valueBuffer(t, s.call, x)
	combine(t, s, op, buffer, buffer)
	return buffer[0]
}

func combine[T any](members *pgas.Team, s *scope, op Op[T], dst, src []T) {
	t := checked(members, s.call)
	inPlace := mem.Address(dst) == mem.Address(src)
	if op == nil || len(dst) < len(src) || !inPlace && mem.Overlap(dst[:len(src)], src) {
		panicBadArgs(s.call, dst, src)
	}
	dst, bytes := dst[:len(src):len(src)], len(src)*mem.Size[T]()
	t.Begin(s.kind, team.TypeOf[T](t, s.call), team.Args{A: len(src)}, bytes)
	note := team.NoteOf(t, op, dst, src)
	if bytes >= team.PayloadSize {
		combineLarge(t, s, op, note, dst, src)
		return
	}

	// Small operands travel in the inline payload of one sync step, with the note
	// after them, and each member computes its whole result.
	payload := t.NextPayload()
	if operands := mem.Prefix[T](payload, len(src)); len(src) == 1 {
		operands[0] = src[0]
	} else {
		copy(operands, src)
	}
	payload[bytes] = byte(note)
	t.Step()
	switch operands := s.operands(t); operands {
	case 0:
		clear(dst)
	case 1:
		copy(dst, inlineOperand(t, 0, src, true))
	default:
		op(dst, inlineOperand(t, 0, src, true), inlineOperand(t, 1, src, true))
		for member := 2; member < operands; member++ {
			op(dst, dst, inlineOperand(t, member, src, !inPlace))
		}
	}
	if !t.PlainNotes(bytes) {
		checkShortReduction(t, mem.Bytes(dst), mem.Bytes(src))
	}
	t.End()
}

// checkShortReduction takes a further step for the members' claims, so that only the
// calls that need those pay for them.
func checkShortReduction(t *team.Team, dst, src []byte) {
	if _, anyForeign := t.CompareNotes(len(src)); anyForeign {
		mustCheck := t.Claim(dst, src)
		t.Step()
		if mustCheck {
			t.CheckClaims()
		}
	}
}

func combineLarge[T any](t *team.Team, s *scope, op Op[T], note team.Note, dst, src []T) {
	mustCheck := t.Claim(mem.Bytes(dst), mem.Bytes(src))
	if t.SpansNodes() {
		combineAcrossNodes(t, s, op, note, dst, src)
	} else {
		combineOnOneNode(t, s, op, note, dst, src)
	}
	end(t, mustCheck)
}

// shareOffsets is a large reduction's sync step. It reports whether all members have one built-in operator.
func shareOffsets(t *team.Team, own offsets, note team.Note) (builtIn bool) {
	t.NextPayload()[mem.Size[offsets]()] = byte(note)
	team.Exchange(t, own)
	builtIn, _ = t.CompareNotes(mem.Size[offsets]())
	return builtIn
}

// inlineOperand returns a member's operand. The caller's own payload may have moved
// to a reader's cache, so it uses src instead while that is intact.
func inlineOperand[T any](t *team.Team, member int, src []T, intact bool) []T {
	if member == t.Rank() && intact {
		return src[:len(src):len(src)]
	}
	return mem.Prefix[T](t.Payload(member), len(src))
}

// panicBadArgs panics with what is wrong with a reduction's arguments.
func panicBadArgs[T any](call string, dst, src []T) {
	dst = fitted(call, dst, src)
	if mem.Address(dst) != mem.Address(src) {
		mustBeDisjoint(call, dst, src)
	}
	panic(call + ": nil Op")
}
