package dist

import (
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

// Map is a map that is spread over the members of a team. Each key has an owner,
// which keeps it in a Go map. Only one goroutine at a time may use a team's
// mailboxes and maps.
type Map[K comparable, V any] struct {
	team     *pgas.Team
	mailbox  *Mailbox[entry[K, V]]
	merge    func(old, value V) V
	local    map[K]V
	combiner combiner[K, V]

	keys     codec.Codec[K]
	values   codec.Codec[V]
	key      *K     // the codec's argument, since a local variable would move to the heap
	keyBytes []byte // its result

	// interned is for keys that marshal themselves, whose decoded copies need not be
	// ==. It gives the first copy of each, by the key's identifying bytes.
	interned map[string]K
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

var (
	newMapKind = team.NewKind("dist.NewMap")
	lenKind    = team.NewKind("dist.Len", "container")
	lookupKind = team.NewKind("dist.Lookup", "container")
)

// NewMap is a collective call that makes an empty map. When a key that has a value is
// put again, it gets merge(old, value). One PE's puts are merged in order, and different
// PEs' in any order. A sender may merge its own puts first, so merge must be associative
// and must not use the team's containers. With a nil merge, the later value wins.
func NewMap[K comparable, V any](t *pgas.Team, merge func(old, value V) V) *Map[K, V] {
	const call = "dist: NewMap"
	m := &Map[K, V]{team: t, merge: merge, local: map[K]V{}, keys: codec.For[K](call), values: codec.For[V](call), key: new(K)}
	if m.keys.Marshals() {
		m.interned = map[string]K{}
	}
	// Combining values with pointers would take a copy of each, and could not be bounded.
	m.combiner = newCombiner[K, V](m.keys, merge != nil && m.values.Flat() && !m.keys.Marshals())
	m.mailbox = newMailbox(call, newMapKind, t, name(fmt.Sprintf("Map[%v, %v]", m.keys, m.values)), m.store)
	return m
}

// Put copies key and value for the key's owner. It takes effect by the end of the
// next [Drain]. Like [Mailbox.Send], it may run handlers and wait for a target.
func (m *Map[K, V]) Put(key K, value V) {
	c := &m.combiner
	if c.pause > 0 {
		c.pause--
		m.forward(key, value)
		return
	}
	puts := c.puts // cheaper than router.enter, which would need a defer in case merge panics
	index, p := c.find(key)
	if s := &c.slots[index]; s.print.high != 0 {
		s.value = m.merge(s.value, value)
		if c.puts != puts {
			panic(concurrentUse(putCall, m.mailbox.name))
		}
	} else {
		m.hold(index, p, key, value)
	}
	c.puts++
	if c.puts%pollEvery == 0 { // a PE whose puts all combine must still serve the others
		m.mailbox.router.settle("Put", m.mailbox.router.rank)
	}
}

const (
	putCall   = "dist: Put"
	pollEvery = 1 << 12
)

// forward sends a put on without combining it.
func (m *Map[K, V]) forward(key K, value V) {
	m.mailbox.check(putCall)
	to := m.owner(putCall, key)
	if posted := m.mailbox.add(putCall, to, entry[K, V]{key, value}); posted {
		m.mailbox.router.settle("Put", to)
	}
}

// hold adds a key to the combiner, and sends all on if that is then full.
func (m *Map[K, V]) hold(index int, p fingerprint, key K, value V) {
	m.mailbox.check(putCall)
	c, r, size := &m.combiner, m.mailbox.router, 0
	if !m.keys.Flat() {
		// A copy does not pin the text that the key was cut from.
		encoded := m.encodeKey(putCall, m.keys.Append, key)
		m.keys.MustDecode(putCall, encoded, m.key)
		key, size = *m.key, len(encoded)
	}
	if !c.listed {
		c.listed = true
		r.list(m)
	}
	r.enter(putCall, m.mailbox.name)
	full := c.add(index, p, key, value, size)
	r.leave()
	if full {
		m.spill()
		for to := range r.size {
			r.settle("Put", to)
		}
	}
}

// spill moves the combiner's entries to the mailbox. It runs no handler, so no
// later put can overtake them.
func (m *Map[K, V]) spill() {
	m.combiner.take(func(e entry[K, V]) { m.mailbox.add(putCall, m.owner(putCall, e.key), e) })
}

func (m *Map[K, V]) flush() {
	m.spill()
	m.combiner.listed = false
}

func (m *Map[K, V]) unsent() (items int, name string) {
	return len(m.combiner.keys), string(m.mailbox.name)
}

// store is the handler of the map's mailbox.
func (m *Map[K, V]) store(_ int, e entry[K, V]) {
	if m.interned != nil {
		identity := m.encodeKey(putCall, m.keys.AppendKey, e.key)
		if first, ok := m.interned[string(identity)]; ok {
			e.key = first
		} else {
			m.interned[string(identity)] = e.key
		}
	}
	if m.merge != nil {
		if old, ok := m.local[e.key]; ok {
			e.value = m.merge(old, e.value)
		}
	}
	m.local[e.key] = e.value
}

// Owner returns the rank of the member that keeps key. It is the same on every
// member, for keys that are ==, and in every map of the team that has the same key
// type. So two such maps can be joined share by share, with no communication.
func (m *Map[K, V]) Owner(key K) int {
	const call = "dist: Owner"
	m.mailbox.check(call)
	return m.owner(call, key)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// owner cannot use hash/maphash, which gives each process other hashes. CRC-32C has
// a machine instruction. It is linear, so its bits are mixed before they pick a rank.
func (m *Map[K, V]) owner(call string, key K) int {
	sum := crc32.Checksum(m.encodeKey(call, m.keys.AppendKey, key), castagnoli)
	rank, _ := bits.Mul64(team.Mix(team.Mix(0, uint64(sum)), 0), uint64(m.mailbox.router.size))
	return int(rank)
}

// encodeKey returns what one of the key codec's methods gives, valid until the next call.
func (m *Map[K, V]) encodeKey(call string, method func([]byte, *K) ([]byte, error), key K) []byte {
	*m.key = key
	encoded, err := method(m.keyBytes[:0], m.key)
	if err != nil {
		panic(fmt.Sprintf("%s: cannot use this key in a %s: %v", call, m.mailbox.name, err))
	}
	if cap(encoded) <= m.mailbox.router.batchSize {
		m.keyBytes = encoded
	}
	return encoded
}

// Local returns the caller's share, to read or change. A key that is added to it
// must be one that the caller owns. Put, Send and Drain may change it.
func (m *Map[K, V]) Local() map[K]V {
	m.mailbox.check("dist: Local")
	return m.local
}

// Len is a collective call that drains the team, and returns the number of keys on all members.
func (m *Map[K, V]) Len() int {
	m.mailbox.check("dist: Len")
	m.drainFor(lenKind)
	return collective.ReduceValue(m.team, collective.Sum, len(m.local))
}

// Lookup is a collective call that drains the team, and returns copies of the values
// of keys. Absent keys are left out. Each member asks for its own keys, or for none.
func (m *Map[K, V]) Lookup(keys []K) map[K]V {
	const call = "dist: Lookup"
	m.mailbox.check(call)
	members := m.team.Size()
	asked, questions := make([][]K, members), make([][]byte, members)
	for _, key := range keys {
		to := m.owner(call, key)
		asked[to] = append(asked[to], key)
		questions[to] = append(append(questions[to], 0), m.encodeKey(call, m.keys.Append, key)...) // a key may take no bytes
	}
	m.drainFor(lookupKind)

	answers := make([][]byte, members)
	for from, question := range exchange(m.team, questions) {
		answers[from] = m.answer(call, question)
	}
	found := map[K]V{}
	var value V
	for owner, answer := range exchange(m.team, answers) {
		for _, key := range asked[owner] {
			present := answer[0] != 0
			answer = answer[1:]
			if present {
				answer = m.values.MustDecode(call, answer, &value)
				found[key] = value
			}
		}
	}
	return found
}

// drainFor drains the team, and checks that all members are making the same call on the
// same map. The collectives that follow carry only numbers and bytes, so they cannot tell.
func (m *Map[K, V]) drainFor(kind *team.Kind) {
	Drain(m.team)
	core := m.mailbox.router.team
	core.Begin(kind, nil, team.Args{A: m.mailbox.id}, 0)
	core.Step()
	core.End()
}

// answer returns for each key in question a 0 byte, or a 1 byte and its value.
func (m *Map[K, V]) answer(call string, question []byte) (answer []byte) {
	var value V
	for len(question) > 0 {
		question = m.keys.MustDecode(call, question[1:], m.key)
		key := *m.key
		if m.interned != nil {
			if first, ok := m.interned[string(m.encodeKey(call, m.keys.AppendKey, key))]; ok {
				key = first
			}
		}
		var present bool
		if value, present = m.local[key]; !present {
			answer = append(answer, 0)
			continue
		}
		var err error
		if answer, err = m.values.Append(append(answer, 1), &value); err != nil {
			panic(fmt.Sprintf("%s: cannot send a value of a %s: %v", call, m.mailbox.name, err))
		}
	}
	return answer
}

// exchange sends out[rank] to each member, and returns what each sent to the caller.
func exchange(t *pgas.Team, out [][]byte) (in [][]byte) {
	counts := make([]int, len(out))
	for rank := range out {
		counts[rank] = len(out[rank])
	}
	all, counts := collective.AllToAllV(t, nil, slices.Concat(out...), counts)
	for _, count := range counts {
		in, all = append(in, all[:count]), all[count:]
	}
	return in
}

// Free ends the caller's use of the map, as [Mailbox.Free] does. A Go map that Local
// has returned stays valid.
func (m *Map[K, V]) Free() {
	m.mailbox.Free()
	m.spill()
	m.combiner = newCombiner[K, V](m.keys, false)
	m.local, m.interned = nil, nil
}
