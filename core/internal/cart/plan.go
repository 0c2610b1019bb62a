package cart

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"pmr/core/internal/layout"
)

// aloneFrom is the size from which a box is a message of its own. If it is contiguous, it then takes
// every short cut that a window has, and one more frame no longer matters.
const aloneFrom = 8 << 10

// Message is what one window carries.
type Message struct {
	Peer  int
	Boxes layout.Boxes
	Array int // of its first box
}

// Plan is all that a rank copies in one exchange. Two peers list their messages in the same order.
type Plan struct {
	Sends, Receives []*Message
	// Local is for the directions in which the rank is its own neighbour.
	Local layout.Shifts
}

// Plan needs the outlines of the arrays of all peers, which fit. Each box travels in the order of
// its sender's memory.
func (b *Block) Plan(peers map[int][]Outline) (*Plan, error) {
	var plan Plan
	sends, receives := mailer{}, mailer{}
	mine, directions := b.Outlines(), b.Layers.Directions()
	for _, i := range b.byAlignment() {
		a := &b.Arrays[i]
		for _, d := range directions {
			ghosts, source := b.Layers.Ghosts(a.Shape, d), b.Layers.Source(a.Shape, d)
			if ghosts.Empty() {
				continue
			}
			var err error
			from, to := b.Grid.Toward(b.Rank, d, 1), b.Grid.Toward(b.Rank, d, -1)
			if from == b.Rank {
				err = addCopy(&plan.Local, a, i, source, ghosts, &mine[i])
			} else if from != Outside {
				err = receives.add(from, a, i, ghosts, &peers[from][i])
			}
			if err == nil && to != b.Rank && to != Outside {
				err = sends.add(to, a, i, source, &mine[i])
			}
			if err != nil {
				return nil, err
			}
		}
	}
	plan.Sends, plan.Receives = sends.messages(), receives.messages()
	return &plan, nil
}

// byAlignment orders the arrays so that in a message no word lies across the end of a fragment.
func (b *Block) byAlignment() []int {
	order := make([]int, len(b.Arrays))
	for i := range order {
		order[i] = i
	}
	alignment := func(i int) int { return bits.TrailingZeros(uint(b.Arrays[i].ElementBytes)) }
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(alignment(j), alignment(i)) })
	return order
}

func address(a *layout.Array, box Box) uintptr {
	at := a.Address
	for i, start := range box.Start {
		at += uintptr(start * a.Strides[i])
	}
	return at
}

// cut returns a box of an array, to be walked in the order of an outline.
func cut(a layout.Array, box Box, order *Outline) (part layout.Layout, err error) {
	shape, strides := make([]int64, len(a.Shape)), make([]int64, len(a.Shape))
	for i, dimension := range order.order[:len(shape)] {
		shape[i], strides[i] = box.Shape[dimension], a.Strides[dimension]
	}
	a.Address = address(&a, box)
	a.Shape, a.Strides = shape, strides
	err = part.Set(&a)
	return part, err
}

func addCopy(shifts *layout.Shifts, a *layout.Array, array int, from, to Box, order *Outline) error {
	asBytes := *a
	asBytes.Swapped = false
	part, err := cut(asBytes, from, order)
	if err == nil {
		shifts.Add(&part, array, a.Address, address(a, to)-part.Address)
	}
	return err
}

// mailer holds the messages of one direction by peer. The first joins all the small boxes.
type mailer map[int][]*Message

func (m mailer) add(peer int, a *layout.Array, array int, box Box, order *Outline) error {
	part, err := cut(*a, box, order)
	if err != nil {
		return err
	}
	if m[peer] == nil {
		m[peer] = []*Message{{Peer: peer}}
	}
	message := m[peer][0]
	if part.Bytes >= aloneFrom {
		message = &Message{Peer: peer}
		m[peer] = append(m[peer], message)
	}
	if message.Boxes.Bytes() == 0 {
		message.Array = array
	}
	message.Boxes.Add(&part, array, a.Address)
	return nil
}

func (m mailer) messages() (all []*Message) {
	for _, peer := range slices.Sorted(maps.Keys(m)) {
		all = append(all, m[peer]...)
	}
	return slices.DeleteFunc(all, func(message *Message) bool { return message.Boxes.Bytes() == 0 })
}
