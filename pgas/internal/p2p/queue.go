package p2p

// queue is a doubly linked list whose links are fields of its items, so that
// adding and removing take constant time and allocate nothing.
type queue[T any] struct{ first, last *link[T] }

type link[T any] struct {
	item       *T
	prev, next *link[T]
	hashed     bool // for keyedQueue
}

func (q *queue[T]) push(l *link[T], item *T) {
	*l = link[T]{item: item, prev: q.last}
	if q.last != nil {
		q.last.next = l
	} else {
		q.first = l
	}
	q.last = l
}

func (q *queue[T]) remove(l *link[T]) {
	if l.prev != nil {
		l.prev.next = l.next
	} else {
		q.first = l.next
	}
	if l.next != nil {
		l.next.prev = l.prev
	} else {
		q.last = l.prev
	}
	*l = link[T]{}
}

func (q *queue[T]) len() (n int) {
	for l := q.first; l != nil; l = l.next {
		n++
	}
	return n
}

// requestTable gives requests small numbers, by which a peer can name them.
type requestTable struct {
	requests []*Request
	free     []uint32
}

func (t *requestTable) add(r *Request) (id uint32) {
	if n := len(t.free); n > 0 {
		id, t.free = t.free[n-1], t.free[:n-1]
		t.requests[id] = r
		return id
	}
	t.requests = append(t.requests, r)
	return uint32(len(t.requests) - 1)
}

func (t *requestTable) take(id uint32) *Request {
	r := t.requests[id]
	t.requests[id], t.free = nil, append(t.free, id)
	return r
}
