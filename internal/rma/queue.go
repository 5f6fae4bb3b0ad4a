package rma

// queue is a first-in, first-out list. A steady flow allocates nothing, and the memory of a burst is given back.
type queue[T any] struct {
	items []T
	first int
}

const maxIdleItems = 64

func (q *queue[T]) len() int { return len(q.items) - q.first }

func (q *queue[T]) front() *T { return &q.items[q.first] }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && q.first > len(q.items)/2 {
		n := copy(q.items, q.items[q.first:])
		clear(q.items[n:])
		q.items, q.first = q.items[:n], 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() (item T) {
	item, q.items[q.first] = q.items[q.first], item
	q.first++
	if q.len() == 0 {
		q.items, q.first = q.items[:0], 0
		if cap(q.items) > maxIdleItems {
			q.items = nil
		}
	}
	return item
}
