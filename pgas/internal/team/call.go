package team

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/clock"
	"github.com/goshmem/goshmem/internal/elem"
	"github.com/goshmem/goshmem/internal/observe"
	"github.com/goshmem/goshmem/internal/raw"
	"github.com/goshmem/goshmem/internal/rendezvous"
	"github.com/goshmem/goshmem/internal/stall"
)

// Kind is a collective operation.
type Kind struct {
	name string
	args []string
	hash uint64
}

// NewKind names an operation, and those of its arguments that members must agree on.
func NewKind(name string, args ...string) *Kind {
	return &Kind{name, args, MixText(0, name)}
}

// Call is a collective call. Members must agree on all but Detail and Bytes.
type Call struct {
	Kind   *Kind
	Type   *elem.Type // or nil
	Args   [3]int     // as the Kind names them
	Detail fmt.Stringer
	Bytes  int
}

// Mix adds a word to a hash.
func Mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}

// MixText adds text to a hash.
func MixText(hash uint64, text string) uint64 {
	for _, c := range []byte(text) {
		hash = Mix(hash, uint64(c))
	}
	return hash
}

// Begin starts a collective call, which consists of meetings and ends with End.
func (t *Team) Begin(c Call) {
	if t.inCall {
		panic(fmt.Sprintf("pgas: %s: the team is still in %s; one goroutine at a time may run a team's collectives", c.Kind.name, t.call.Kind.name))
	}
	// The products are independent, so they cost one multiplication's time.
	hash := c.Kind.hash + uint64(c.Args[0])*0xbf58476d1ce4e5b9 + uint64(c.Args[1])*0x94d049bb133111eb + uint64(c.Args[2])*0xd6e8feb86659fd93
	if c.Type != nil {
		hash += c.Type.Hash
	}
	t.call, t.tag, t.inCall = c, uint32(hash>>32^hash), true
	t.started = observe.Start()
}

// Meet blocks until all members have arrived in the same call. Their notes can
// then be read until the next Meet. If they are in different calls, the job ends.
func (t *Team) Meet() {
	if t.started != 0 {
		*arrival(t.group.Draft()) = clock.Now()
	}
	t.group.Arrive(t.tag)
	if !t.group.Wait(t.describe) {
		t.job.FailMismatch(t.members, t.describe)
	}
	if t.started != 0 && t.straggler == observe.None {
		t.straggler = t.lastToArrive()
	}
}

// End ends the call.
func (t *Team) End() {
	t.inCall = false
	if t.started != 0 {
		t.emit()
	}
}

func (t *Team) emit() {
	event := observe.Event{Kind: t.call.Kind.name, Team: t.id, Peer: t.straggler, Bytes: t.call.Bytes, Start: t.started}
	t.straggler = observe.None
	observe.Emit(event)
}

// NoteSize is the room in a note. The rest holds the time of arrival.
const NoteSize = rendezvous.NoteSize - 8

func arrival(note *rendezvous.Note) *time.Duration { return raw.At[time.Duration](note[NoteSize:]) }

func (t *Team) lastToArrive() (pe int) {
	last, latest := t.rank, time.Duration(0)
	for member := range t.size {
		if at := *arrival(t.group.Note(member)); at > latest {
			last, latest = member, at
		}
	}
	return t.WorldRank(last)
}

// Draft returns the caller's note for the next Meet. It holds old bytes.
func (t *Team) Draft() []byte { return t.group.Draft()[:NoteSize] }

// Note returns a member's note from the last Meet.
func (t *Team) Note(member int) []byte { return t.group.Note(member)[:NoteSize] }

// Meetings counts the team's meetings, modulo 2³².
func (t *Team) Meetings() uint32 { return t.group.Meetings() }

// Share meets with value as the caller's note.
func Share[T any](t *Team, value T) {
	*raw.At[T](t.Draft()) = value
	t.Meet()
}

// Shared returns what a member passed to the last Share.
func Shared[T any](t *Team, member int) *T { return raw.At[T](t.Note(member)) }

func (t *Team) describeCall() string {
	c := t.call
	text := c.Kind.name
	if c.Type != nil {
		text += "[" + c.Type.Name + "]"
	}
	var args []string
	for i, name := range c.Kind.args {
		args = append(args, fmt.Sprint(name, " ", c.Args[i]))
	}
	if c.Detail != nil {
		args = append(args, c.Detail.String())
	}
	if args != nil {
		text += "(" + strings.Join(args, ", ") + ")"
	}
	if t.members != nil {
		text += fmt.Sprintf(" on team %d of %s", t.id, stall.Ranks(slices.Sorted(slices.Values(t.members))))
	}
	return text
}
