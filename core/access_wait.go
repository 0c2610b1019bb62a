package core

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"pmr/core/internal/direct"
	"pmr/core/internal/element"
	"pmr/core/internal/fault"
	"pmr/core/internal/live"
	"pmr/core/internal/transfer"
)

// Watch is some adjoining words of this rank's, and what is awaited of one of them.
type Watch struct {
	Places, Count      uintptr
	Skip               []int32 // or nil
	Values, ValueCount uintptr
	Condition
	Seen uintptr // where the value of the word that holds goes, or 0
}

func (h *Heap) checkWatch(w *Watch) error {
	switch width := w.Width(); {
	case w.How >= direct.ComparisonCount:
		return h.comm.fail(fault.Argument, "unknown comparison %d; pass a pmr_comparison", w.How)
	case width == 0:
		return h.comm.fail(fault.Type, "a wait cannot compare %v; use an integer, float32 or float64", w.Type)
	case w.Count == 0:
		return nil
	case w.Count > math.MaxInt32:
		return h.comm.fail(fault.Argument, "a wait on %d places is past the limit of %d", int64(w.Count), math.MaxInt32)
	case w.Values == 0:
		return h.comm.fail(fault.Argument, "a wait's value is NULL; give the address of a %v", w.Type)
	case w.ValueCount != 1 && w.ValueCount != w.Count:
		return h.comm.fail(fault.Argument, "a wait on %d places has %d values; give one for all, or one for each", w.Count, w.ValueCount)
	default:
		_, unaligned := h.reachWord("a wait", h.comm.rank, w.Places, width)
		_, outside := h.reach("a wait", h.comm.rank, w.Places, w.Places+w.Count*width)
		return cmp.Or(outside, unaligned)
	}
}

// scan returns the first word that holds from start on, round the end; or Count. It also reports
// whether there is any to wait for.
func (w *Watch) scan(start uintptr) (index uintptr, seen uint64, some bool) {
	width := w.Width()
	for i := range w.Count {
		if index = (start + i) % w.Count; w.Skip == nil || w.Skip[index] == 0 {
			seen, some = direct.Observe(w.Places+index*width, width), true
			if w.Holds(seen, direct.LoadWord(w.Values+index%w.ValueCount*width, width)) {
				return index, seen, true
			}
		}
	}
	return w.Count, seen, some
}

const anyWriter = "; any rank could write it"

// Await returns a word that holds, or Count. Unless waits is set, it looks only once.
func (h *Heap) Await(caller Caller, w *Watch, waits bool) (index uintptr, err error) {
	if err := h.begin(caller); err != nil {
		return w.Count, err
	}
	defer h.leave()
	if err := h.checkWatch(w); err != nil {
		return w.Count, err
	}
	c, start, seen := h.comm, uintptr(0), uint64(0)
	if w.Count > 1 { // so that no word starves
		start = uintptr(rand.Uint64N(uint64(w.Count)))
	}
	var alone solitude
	goal := transfer.Unannounced(func() (direct.Progress, error) {
		var some bool
		var dead []int
		if h.losses.Load() > 0 { // read first: all that they wrote before is then visible below
			dead = c.unacknowledged()
		}
		if index, seen, some = w.scan(start); index < w.Count && w.Seen != 0 {
			direct.StoreWord(w.Seen, w.Width(), seen)
		}
		if index < w.Count || !some {
			return direct.Finished, nil
		}
		progress, err := h.whileWaiting(caller)
		switch {
		case err != nil:
		case len(dead) > 0:
			err = c.inDoubt("a wait for "+h.describeWatch(w, seen)+" may never end", dead)
		case waits:
			err = alone.check(h, progress == direct.Moved)
		}
		return progress, err
	})
	describe := func(Caller) live.Wait {
		wait := c.lacking(h.describeWatch(w, seen)+anyWriter, asInWorld.ofAll(c, c.ranksAt(address{peer: Any}))...)
		wait.Any = true
		return wait
	}
	if !waits {
		_, err = c.session.endpoint.Try(caller, c.crowded, goal, describe)
		return index, err
	}
	limit := c.limit()
	if err = c.session.endpoint.Await(caller, limit, c.crowded, goal, describe); err != nil {
		if early := c.endedEarly(err, limit, h.describeWatch(w, seen)+anyWriter); early != nil {
			err = early
		}
	}
	return index, err
}

// whileWaiting serves other ranks, and says why a wait must end.
func (h *Heap) whileWaiting(caller Caller) (direct.Progress, error) {
	progress := transfer.ProgressOf(h.agent != nil && h.agent.Progress(caller), false)
	if h.closing.Load() {
		return progress, errFreed(h)
	}
	return progress, h.comm.revoked()
}

func (h *Heap) describeWatch(w *Watch, seen uint64) string {
	sign := [...]string{"==", "!=", ">", ">=", "<", "<="}[w.How]
	offset := w.Places - h.record.Origin
	if w.Count > 1 {
		return fmt.Sprintf("one of %d %v values from offset %d of the %v to be %s its value", w.Count, w.Type, offset, h, sign)
	}
	return fmt.Sprintf("the %v at offset %d of the %v, which is %s, to be %s %s",
		w.Type, offset, h, showWord(w.Type, seen), sign, showWord(w.Type, direct.LoadWord(w.Values, w.Width())))
}

func showWord(t Type, word uint64) string {
	switch unused := 64 - 8*t.Size(); {
	case t <= element.Int64:
		return strconv.FormatInt(int64(word<<unused)>>unused, 10)
	case t == element.Float32:
		return fmt.Sprint(math.Float32frombits(uint32(word)))
	case t == element.Float64:
		return fmt.Sprint(math.Float64frombits(word))
	}
	return strconv.FormatUint(word, 10)
}
