package direct

// A run is swift if each message is one frame, and nothing else is pending on its links. Nobody else sees
// the windows during a direct call, so they stay idle and out of the queues unless something holds the run up.

//go:nosplit
func (e *Exchange) swift(t *Thread) bool {
	for at := e.First; at != e.End; at += memberBytes {
		w := member(at).Window
		link := w.Link
		if link == nil || link.bars(t)|w.differs(member(at).Handle)|uint64(w.Phase-Idle)|link.load() != 0 || w.whole == noShape {
			return false
		}
	}
	return true
}

// sendSwiftly reports whether all sends have left. If not, the exchange has been started as any other.
//
//go:nosplit
func (e *Exchange) sendSwiftly(t *Thread) bool {
	for at := e.First; at != e.Receives; at += memberBytes {
		w := member(at).Window
		link, sent := w.Link, false
		if w.Plain() { // saves a call
			sent = link.Ring.Put(w.whole, uint64(w.Bytes), w.Opaque, w.Address)
		} else {
			sent = link.putWhole(w)
		}
		if !sent {
			e.startFrom(t, at)
			return false
		}
		link.Sent.Add(w.Bytes)
	}
	return true
}

// receiveSwiftly follows a sendSwiftly that succeeded. While it waits, it anticipates the sends up to a length.
//
//go:nosplit
func (e *Exchange) receiveSwiftly(t *Thread, anticipated uintptr) Outcome {
	t.expected.Clear()
	for at := e.Receives; at != e.End; at += memberBytes {
		w := member(at).Window
		t.expected.Add(&w.Link.Ring, w.Bytes)
	}
	t.expected.Fetch()
	t.waited = true
	e.anticipate(0, anticipated)
	for at := e.Receives; at != e.End; at += memberBytes {
		w := member(at).Window
		link := w.Link
		frame := link.Ring.Peek()
		if frame == nil {
			if frame = t.awaitFrame(&link.Ring, &link.Ownership, &t.expected); frame == nil {
				e.startFrom(t, at)
				return Started
			}
		}
		if !w.fills(frame) {
			e.startFrom(t, at)
			return e.finish(t, Run)
		}
		if w.Plain() { // saves a call
			link.Ring.Take(frame, w.Address, w.Bytes)
		} else {
			link.takeWhole(w, frame)
		}
		w.Received = w.Bytes
	}
	e.Started = false
	return Done
}

// anticipate prepares the next run's sends whose lengths lie in a range.
//
//go:nosplit
func (e *Exchange) anticipate(least, most uintptr) {
	for at := e.First; at != e.Receives; at += memberBytes {
		if w := member(at).Window; w.Bytes-least <= most-least {
			w.Link.Ring.Anticipate(w.Bytes)
		}
	}
}
