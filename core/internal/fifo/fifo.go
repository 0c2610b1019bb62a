// Package fifo is a queue for one thread at a time, which allocates only to grow.
package fifo

import "slices"

// Queue is empty at first. It does not clear an item that has left it.
type Queue[T any] struct {
	// Slots is empty exactly when the queue is. The direct entry tests that, since it must not call generic code.
	Slots []T
	head  int
}

// Items is valid until the queue changes.
func (q *Queue[T]) Items() []T { return q.Slots[q.head:] }

func (q *Queue[T]) Len() int { return len(q.Slots) - q.head }

func (q *Queue[T]) Empty() bool { return len(q.Slots) == 0 }

func (q *Queue[T]) First() *T { return &q.Slots[q.head] }

func (q *Queue[T]) Last() *T { return &q.Slots[len(q.Slots)-1] }

// Extend adds n items of any value, and returns them.
func (q *Queue[T]) Extend(n int) []T {
	if len(q.Slots)+n > cap(q.Slots) {
		q.makeRoom(n)
	}
	q.Slots = q.Slots[:len(q.Slots)+n]
	return q.Slots[len(q.Slots)-n:]
}

func (q *Queue[T]) makeRoom(n int) {
	if q.head >= q.Len() { // else moving would cost more than it frees
		q.Slots, q.head = q.Slots[:copy(q.Slots, q.Items())], 0
	}
	q.Slots = slices.Grow(q.Slots, n)
}

func (q *Queue[T]) Push(item T) { q.Extend(1)[0] = item }

// Pop removes and returns the first item.
func (q *Queue[T]) Pop() T {
	item := q.Slots[q.head]
	q.Drop(1)
	return item
}

// Drop removes the first n items.
func (q *Queue[T]) Drop(n int) {
	if q.head += n; q.head == len(q.Slots) {
		q.Clear()
	}
}

// DropLast takes back the newest item.
func (q *Queue[T]) DropLast() {
	q.Slots = q.Slots[:len(q.Slots)-1]
	q.Drop(0)
}

// Clear keeps the memory.
func (q *Queue[T]) Clear() { q.Slots, q.head = q.Slots[:0], 0 }
