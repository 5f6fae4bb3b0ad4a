package alloc

import "math/rand/v2"

// Tree is an ordered map whose operations take O(log n) expected time: a treap.
// The zero Tree is empty.
type Tree[V any] struct{ root *node[V] }

// Key orders a Tree by Major, then Minor.
type Key struct{ Major, Minor int }

func (k Key) less(other Key) bool {
	return k.Major < other.Major || k.Major == other.Major && k.Minor < other.Minor
}

type node[V any] struct {
	key         Key
	value       V
	priority    uint32 // shapes the tree and never an answer, so PEs need not agree on it
	left, right *node[V]
}

// Insert adds a key that is not in the tree.
func (t *Tree[V]) Insert(key Key, value V) {
	below, above := split(t.root, key)
	t.root = join(join(below, &node[V]{key: key, value: value, priority: rand.Uint32()}), above)
}

// Delete removes a key that is in the tree.
func (t *Tree[V]) Delete(key Key) {
	below, rest := split(t.root, key)
	_, above := split(rest, Key{key.Major, key.Minor + 1})
	t.root = join(below, above)
}

// Ceiling returns the value of the least key that is not below key.
func (t *Tree[V]) Ceiling(key Key) (value V, ok bool) {
	for n := t.root; n != nil; {
		if n.key.less(key) {
			n = n.right
		} else {
			value, ok, n = n.value, true, n.left
		}
	}
	return value, ok
}

// split divides a tree into the keys below key and the rest.
func split[V any](n *node[V], key Key) (below, rest *node[V]) {
	switch {
	case n == nil:
		return nil, nil
	case n.key.less(key):
		n.right, rest = split(n.right, key)
		return n, rest
	default:
		below, n.left = split(n.left, key)
		return below, n
	}
}

// join merges two trees, where all keys of low are below those of high.
func join[V any](low, high *node[V]) *node[V] {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		low.right = join(low.right, high)
		return low
	default:
		high.left = join(low, high.left)
		return high
	}
}
