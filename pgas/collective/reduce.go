package collective

import (
	"github.com/goshmem/goshmem/internal/raw"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/team"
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
	buffer := value(t, s.call, x)
	combine(t, s, op, buffer, buffer)
	return buffer[0]
}

func combine[T any](members *pgas.Team, s *scope, op Op[T], dst, src []T) {
	t := checked(members, s.call)
	if op == nil {
		panic(s.call + ": nil Op")
	}
	if dst = fitted(s.call, dst, src); raw.Address(dst) != raw.Address(src) {
		mustBeDisjoint(s.call, dst, src)
	}
	bytes := len(src) * raw.Size[T]()
	t.Begin(team.Call{Kind: s.kind, Type: team.TypeOf[T](t, s.call), Args: [3]int{len(src)}, Bytes: bytes})
	switch {
	case bytes == 0:
		t.Meet()
	case bytes <= team.NoteSize:
		combineNotes(t, s.operands(t), op, dst, src)
	default:
		f := folding[T]{t: t, scope: s, op: op, dst: dst, src: src}
		f.run()
	}
	t.End()
}

// combineNotes sends operands with the flags of one meeting, and has each member
// compute its whole result.
func combineNotes[T any](t *team.Team, operands int, op Op[T], dst, src []T) {
	copy(raw.Slice[T](t.Draft()), src)
	t.Meet()
	operand := func(member int) []T { return raw.Slice[T](t.Note(member))[:len(dst):len(dst)] }
	switch operands {
	case 0:
		clear(dst)
	case 1:
		copy(dst, operand(0))
	default:
		op(dst, operand(0), operand(1))
		for member := 2; member < operands; member++ {
			op(dst, dst, operand(member))
		}
	}
}
