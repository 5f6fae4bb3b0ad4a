package p2p

// Matching takes amortised constant time, in any order and with any wildcards.
//
// Exactly four patterns match a message: its source or AnySource, with its tag or
// AnyTag. So there is a keyed queue for each form of pattern. A posted receive is in
// the queue of its own form, and a new message looks in all four. An unexpected
// message is in all four, and a new receive or a probe looks in one.

// pattern is what a receive asks for. A message's own pattern has no wildcard.
type pattern struct{ team, source, tag int }

// form says which wildcards a pattern has.
type form int

const (
	anySource form = 1 << iota
	anyTag
	forms
)

func (p pattern) form() (f form) {
	if p.source == AnySource {
		f |= anySource
	}
	if p.tag == AnyTag {
		f |= anyTag
	}
	return f
}

// widen returns p with the wildcards of f.
func (p pattern) widen(f form) pattern {
	if f&anySource != 0 {
		p.source = AnySource
	}
	if f&anyTag != 0 {
		p.tag = AnyTag
	}
	return p
}

// postedQueue holds the receives that no message has matched.
type postedQueue struct {
	byForm [forms]keyedQueue[Request]
	order  int
}

func (q *postedQueue) push(r *Request) {
	q.order++
	r.order = q.order
	q.byForm[r.pattern().form()].push(&r.link, r)
}

func (q *postedQueue) remove(r *Request) {
	p := r.pattern()
	q.byForm[p.form()].remove(&r.link, p)
}

// oldest returns the first receive to be posted that matches a message, or nil.
func (q *postedQueue) oldest(message pattern) (oldest *Request) {
	for f := range forms {
		if q.byForm[f].empty() {
			continue
		}
		r := q.byForm[f].oldest(message.widen(f), (*Request).pattern)
		if r != nil && (oldest == nil || r.order < oldest.order) {
			oldest = r
		}
	}
	return oldest
}

// unexpected is a message that came before its receive.
type unexpected struct {
	message
	byForm   [forms]link[unexpected]
	bySender link[unexpected]
}

// unexpectedQueue holds the messages that no receive has matched.
type unexpectedQueue struct{ byForm [forms]keyedQueue[unexpected] }

func (q *unexpectedQueue) push(u *unexpected) {
	for f := range forms {
		q.byForm[f].push(&u.byForm[f], u)
	}
	u.from.unexpected.push(&u.bySender, u)
}

func (q *unexpectedQueue) remove(u *unexpected) {
	p := u.pattern()
	for f := range forms {
		q.byForm[f].remove(&u.byForm[f], p.widen(f))
	}
	u.from.unexpected.remove(&u.bySender)
}

// oldest returns the first message to come that a receive matches, or nil.
func (q *unexpectedQueue) oldest(receive pattern) *unexpected {
	f := receive.form()
	return q.byForm[f].oldest(receive, func(u *unexpected) pattern { return u.pattern().widen(f) })
}

// keyedQueue finds the oldest item with a given key. It hashes items only once a
// long search has passed them, so traffic that is nearly in order pays for no map.
type keyedQueue[T any] struct {
	hashed map[pattern]queue[T] // all older than the recent ones; no queue is empty
	recent queue[T]
}

const longSearch = 16

func (q *keyedQueue[T]) empty() bool { return q.recent.first == nil && len(q.hashed) == 0 }

func (q *keyedQueue[T]) push(l *link[T], item *T) { q.recent.push(l, item) }

func (q *keyedQueue[T]) remove(l *link[T], key pattern) {
	if !l.hashed {
		q.recent.remove(l)
		return
	}
	same := q.hashed[key]
	same.remove(l)
	if same.first == nil {
		delete(q.hashed, key)
	} else {
		q.hashed[key] = same
	}
}

func (q *keyedQueue[T]) oldest(key pattern, keyOf func(*T) pattern) *T {
	if len(q.hashed) > 0 {
		if same, ok := q.hashed[key]; ok {
			return same.first.item
		}
	}
	l, passed := q.recent.first, 0
	for l != nil && keyOf(l.item) != key {
		l, passed = l.next, passed+1
	}
	if passed >= longSearch {
		for range passed {
			q.hashFirst(keyOf(q.recent.first.item))
		}
	}
	if l == nil {
		return nil
	}
	return l.item
}

// hashFirst moves the first of the recent items to the map.
func (q *keyedQueue[T]) hashFirst(key pattern) {
	if q.hashed == nil {
		q.hashed = map[pattern]queue[T]{}
	}
	l, same := q.recent.first, q.hashed[key]
	item := l.item
	q.recent.remove(l)
	same.push(l, item)
	l.hashed, q.hashed[key] = true, same
}
