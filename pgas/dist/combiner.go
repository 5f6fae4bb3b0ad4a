package dist

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

// combiner merges a sender's puts of the same key before they are sent, as a
// MapReduce combiner does. It is a bounded hash table with linear probing.
//
// Its time goes to cache misses. A Go map would take two look-ups for each put, and
// follow a pointer to a string's bytes in each. Here a short key lies beside its value.
type combiner[K comparable, V any] struct {
	codec codec.Codec[K]
	seed  maphash.Seed
	salt  [2]uint64
	slots []slot[V]    // a power of two of them, at most half in use
	keys  []heldKey[K] // in order of arrival
	bytes int          // that the held keys and their slots take

	puts   uint // since it was last empty
	pause  int  // how many puts are to bypass the combiner
	listed bool // among the router's unflushed buffers
}

type slot[V any] struct {
	print fingerprint // zero if the slot is empty
	value V
}

type heldKey[K any] struct {
	key  K
	slot int
}

// fingerprint holds a key of up to 15 bytes exactly, with its length plus 1 in the
// top byte of high. For any other key low is a hash and high is longKey, to which
// a slot adds the key's index.
type fingerprint struct{ low, high uint64 }

const longKey = 1 << 63

// combinerBytes is how much a combiner holds when it is full.
var combinerBytes = 8 << 20

const (
	largestValue = 1 << 10 // that is combined; empty slots take as much as full ones
	fewestSlots  = 16
)

// newCombiner returns a combiner that, unless enabled, is bypassed for ever.
func newCombiner[K comparable, V any](keys codec.Codec[K], enabled bool) combiner[K, V] {
	if !enabled || mem.Size[V]() > largestValue {
		return combiner[K, V]{pause: math.MaxInt}
	}
	return combiner[K, V]{codec: keys, seed: maphash.MakeSeed(), salt: [2]uint64{rand.Uint64(), rand.Uint64()}, slots: make([]slot[V], fewestSlots)}
}

// find returns key's slot, which is empty if the key is not held, and its fingerprint.
func (c *combiner[K, V]) find(key K) (index int, p fingerprint) {
	// The loads of a short key overlap, so that three cases cover all lengths.
	b, exact := c.codec.KeyMemory(&key)
	switch n := len(b); {
	case !exact || n > 15:
		return c.findLong(key)
	case n >= 8:
		p = fingerprint{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:]) >> 8}
	case n >= 4:
		p.low = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<32
	case n > 0:
		p.low = uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
	}
	p.high |= uint64(len(b)+1) << 56
	for index = c.home(p); c.slots[index].print != p && c.slots[index].print.high != 0; {
		index = c.next(index)
	}
	return index, p
}

func (c *combiner[K, V]) findLong(key K) (index int, p fingerprint) {
	p = fingerprint{maphash.Comparable(c.seed, key), longKey}
	for index = c.home(p); ; index = c.next(index) {
		q := c.slots[index].print
		if q.high == 0 || q.low == p.low && q.high >= longKey && c.keys[q.high-longKey].key == key {
			return index, p
		}
	}
}

// home returns where the search for a fingerprint starts. It ignores a long key's index.
func (c *combiner[K, V]) home(p fingerprint) int {
	high, low := bits.Mul64(p.low^c.salt[0], min(p.high, longKey)^c.salt[1])
	return int((high^low)*0x9e3779b97f4a7c15>>32) & (len(c.slots) - 1)
}

func (c *combiner[K, V]) next(index int) int { return (index + 1) & (len(c.slots) - 1) }

// add fills the empty slot that find returned for key, whose strings take extra
// bytes. It reports whether the combiner is now full.
func (c *combiner[K, V]) add(index int, p fingerprint, key K, value V, extra int) (full bool) {
	if p.high == longKey {
		p.high += uint64(len(c.keys))
	}
	c.slots[index] = slot[V]{p, value}
	c.keys = append(c.keys, heldKey[K]{key, index})
	c.bytes += mem.Size[slot[V]]() + mem.Size[heldKey[K]]() + extra
	full = c.bytes >= combinerBytes
	switch {
	case full && c.puts < 2*uint(len(c.keys)):
		c.pause = 16 * len(c.keys) // most keys come only once, so holding them does not pay
	case !full && 2*len(c.keys) > len(c.slots):
		c.grow()
	}
	return full
}

func (c *combiner[K, V]) grow() {
	old := c.slots
	c.slots = make([]slot[V], 2*len(old))
	for i, held := range c.keys {
		index := c.home(old[held.slot].print)
		for c.slots[index].print.high != 0 {
			index = c.next(index)
		}
		c.slots[index], c.keys[i].slot = old[held.slot], index
	}
}

// take empties the combiner, and passes each entry to use.
func (c *combiner[K, V]) take(use func(entry[K, V])) {
	for _, held := range c.keys {
		use(entry[K, V]{held.key, c.slots[held.slot].value})
		c.slots[held.slot].print = fingerprint{}
	}
	clear(c.keys)
	c.keys, c.bytes, c.puts = c.keys[:0], 0, 0
}
