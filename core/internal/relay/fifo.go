package relay

import "slices"

// fifo is a queue that allocates only to grow.
type fifo[T any] struct {
	all  []T
	head int
}

func (f *fifo[T]) items() []T { return f.all[f.head:] }

func (f *fifo[T]) len() int { return len(f.all) - f.head }

func (f *fifo[T]) first() *T { return &f.all[f.head] }

func (f *fifo[T]) last() *T { return &f.all[len(f.all)-1] }

// extend adds n items of any value, and returns them.
func (f *fifo[T]) extend(n int) []T {
	if len(f.all)+n > cap(f.all) {
		f.makeRoom(n)
	}
	f.all = f.all[:len(f.all)+n]
	return f.all[len(f.all)-n:]
}

func (f *fifo[T]) makeRoom(n int) {
	if f.head >= f.len() { // else moving would cost more than it frees
		f.all, f.head = f.all[:copy(f.all, f.items())], 0
	}
	f.all = slices.Grow(f.all, n)
}

func (f *fifo[T]) push(item T) { f.extend(1)[0] = item }

func (f *fifo[T]) drop(n int) {
	if f.head += n; f.head == len(f.all) {
		f.all, f.head = f.all[:0], 0
	}
}
