package fifo

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAQueueActsAsASliceAndReusesItsRoom(t *testing.T) {
	const longest = 20
	var queue Queue[int]
	var model []int
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 20000 {
		switch choice := random.IntN(8); {
		case len(model) == 0 || choice < 4 && len(model) < longest:
			queue.Push(step)
			model = append(model, step)
		case choice == 7:
			queue.DropLast()
			model = model[:len(model)-1]
		default:
			if got := queue.Pop(); got != model[0] {
				t.Fatalf("step %d: popped %d, not %d", step, got, model[0])
			}
			model = model[1:]
		}
		if !slices.Equal(queue.Items(), model) || queue.Len() != len(model) || queue.Empty() != (len(model) == 0) {
			t.Fatalf("step %d: the queue is %+v, not %v", step, queue, model)
		}
	}
	if room := cap(queue.Slots); room > 5*longest {
		t.Errorf("%d items have taken room for %d", longest, room)
	}
}
