package mailbox

import (
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/offheap"
)

// letter is a message that found no receive. It lies in the pool.
type letter struct {
	_     offheap.Marker
	lists [4]direct.Node
	extra direct.Node // lists a letter that is atSender, or holds a payload of up to EnvelopeBytes
	direct.Status
	arrival uint64
	own     cell
	payload cell
	taker   *direct.Request // has matched it while it is arriving
	id      uint32
	place   place
}

// These do not compile if a letter costs more than its sender is charged, or lacks the room.
const (
	_ = direct.EnvelopeCost - unsafe.Sizeof(letter{})
	_ = unsafe.Sizeof(direct.Node{}) - direct.EnvelopeBytes
)

// place is where a letter's payload is.
type place uint8

const (
	here place = iota
	atSender
	arriving
	lost // with its sender
)

const (
	// starvedKey lists the urged letters for which the pool had no room.
	starvedKey = ^uint64(0)
	// starvedTurns limits how many of those one pass tries.
	starvedTurns = 16
)

func (l *letter) address() uintptr {
	if l.payload.address != 0 {
		return l.payload.address
	}
	return uintptr(unsafe.Pointer(&l.extra))
}

func (l *letter) cost() int64 {
	if l.payload.address == 0 {
		return direct.EnvelopeCost
	}
	return direct.Cost(l.Bytes)
}

// A letter's lists are numbered by two bits: for any source, and for any tag.
func listFor(source, tag int32) (list int) {
	if source == direct.Any {
		list += 2
	}
	if tag == direct.Any {
		list++
	}
	return list
}

func (l *letter) key(list int) uint64 {
	return direct.Key([...]int32{l.Source, direct.Any}[list/2], [...]int32{l.Tag, direct.Any}[list%2])
}

func letterAround(n *direct.Node, offset uintptr) *letter {
	if n == nil {
		return nil
	}
	return (*letter)(offheap.At(uintptr(unsafe.Pointer(n)) - offset))
}

func letterInList(n *direct.Node, list int) *letter {
	return letterAround(n, unsafe.Offsetof(letter{}.lists)+uintptr(list)*unsafe.Sizeof(*n))
}

func (b *Box) firstLetter(source, tag int32) *letter {
	return letterInList(b.State.Stored.First(direct.Key(source, tag)), listFor(source, tag))
}

func (b *Box) firstUnfetched(key uint64) *letter {
	return letterAround(b.unfetched.First(key), unsafe.Offsetof(letter{}.extra))
}

func (b *Box) newLetter(message *direct.Status, arrival uint64) (*letter, error) {
	own, err := b.pool.take(direct.EnvelopeCost)
	if err != nil {
		return nil, err
	}
	clear(offheap.Bytes(own.address, unsafe.Sizeof(letter{})))
	l := (*letter)(offheap.At(own.address))
	l.Status, l.arrival, l.own = *message, arrival, own
	return l, nil
}

func (b *Box) freeLetter(l *letter) {
	b.pool.put(l.payload)
	b.pool.put(l.own)
}

// charge counts an index's growth against the pool.
func (b *Box) charge(bytes int) {
	if bytes != 0 {
		b.pool.used.Add(int64(bytes))
	}
}

// store lists a letter in the order of arrival. Only one that was taken back is not the last.
func (b *Box) store(l *letter) {
	stored := &b.State.Stored
	for list := range l.lists {
		key := l.key(list)
		var later *direct.Node
		if l.arrival != b.arrivals {
			for later = stored.First(key); later != nil && letterInList(later, list).arrival < l.arrival; {
				later = stored.After(later)
			}
		}
		if later == nil {
			stored.Append(key, &l.lists[list])
		} else {
			stored.InsertBefore(later, &l.lists[list])
		}
	}
	b.byRank[l.Source].stored += l.cost()
	b.charge(stored.Fit())
}

func (b *Box) unstore(l *letter) {
	for list := range l.lists {
		b.State.Stored.Remove(&l.lists[list])
	}
	if l.place == atSender && l.extra.Listed() {
		b.unfetched.Remove(&l.extra)
		b.charge(b.unfetched.Fit())
	}
	b.byRank[l.Source].stored -= l.cost()
	b.charge(b.State.Stored.Fit())
}

func (b *Box) takeUrge(r *route, id uint32) error {
	l := b.firstUnfetched(direct.Key(r.Rank, int32(id)))
	if l == nil { // a receive was first
		return nil
	}
	b.unfetched.Remove(&l.extra)
	fetched, err := b.fetch(r, l)
	if !fetched {
		b.Imposed++
		r.say(note{kind: fullNote})
		if int64(l.Bytes) < b.pool.limit {
			b.unfetched.Append(starvedKey, &l.extra)
		}
	}
	return err
}

// fetch pulls a stored letter's payload into the pool, if there is room.
func (b *Box) fetch(r *route, l *letter) (bool, error) {
	payload, ok := b.pool.takeIfRoom(l.Bytes)
	if !ok {
		return false, nil
	}
	w, err := newWindow(payload.address, l.Bytes, true)
	if err == nil {
		err = r.carrier.Ship(w, nil)
	}
	if err != nil {
		freeWindow(w)
		b.pool.put(payload)
		return false, err
	}
	r.stored -= l.cost()
	l.payload, l.place = payload, arriving
	r.stored += l.cost()
	r.inbound.Push(freight{window: w, letter: l})
	r.say(note{kind: pullNote, noteBody: noteBody{id: l.id}})
	return true, nil
}

func (b *Box) starving() bool { return b.unfetched.First(starvedKey) != nil }

// feed fetches the starved letters that now have room. The others go to the back, so that a large
// one holds up no smaller one.
func (b *Box) feed() (moved bool) {
	var firstLeft *letter
	for range starvedTurns {
		l := b.firstUnfetched(starvedKey)
		if l == nil || l == firstLeft || b.pool.full() {
			break
		}
		b.unfetched.Remove(&l.extra)
		r := b.byRank[l.Source]
		if r.gone {
			continue
		}
		fetched, err := b.fetch(r, l)
		switch {
		case err != nil:
			b.giveUp(r, err)
		case !fetched:
			if b.unfetched.Append(starvedKey, &l.extra); firstLeft == nil {
				firstLeft = l
			}
			continue
		}
		b.tend(r)
		moved = true
	}
	return moved
}
