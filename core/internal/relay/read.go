package relay

import (
	"pmr/core/internal/control"
	"pmr/core/internal/provider"
)

// reader is where a wire stands in the stream that it reads.
type reader struct {
	stage       []byte // for bytes whose place is not yet known
	staged      int
	payloadLeft int      // of the current record, if that is data or a parcel
	current     *Channel // that record's
	streaming   int      // channels in the middle of a message whose receive is posted
	promised    int      // channels whose next message is known to wait at its sender
	sawEnd      bool
	pieces      [2][]byte
}

// read reads once, and reports whether anything came.
func (w *Wire) read() bool {
	var landing []byte
	if w.payloadLeft > 0 && w.staged == 0 {
		landing = w.current.landing(w.payloadLeft)
	}
	room := w.stage[w.staged:]
	if landing != nil || w.payloadLeft == 0 {
		room = room[:min(len(room), max(w.route.Network.traits.ReadAhead, headerBytes))]
	}
	w.pieces = [2][]byte{landing, room}
	pieces := w.pieces[:]
	if landing == nil {
		pieces = pieces[1:]
	}
	n, err := w.stream.Read(pieces)
	if n == 0 && err == nil {
		return false
	}
	w.burst, w.worked = 0, w.worked || n > 0
	if landed := min(n, len(landing)); landed > 0 {
		w.payloadLeft, n = w.payloadLeft-landed, n-landed
		w.current.landed(landed)
	}
	w.staged += n
	switch {
	case !w.parse():
		w.fail(errMalformed)
	case w.sawEnd:
		w.end(control.Left, nil)
	case err != nil && w.peerEnd != control.Alive:
		w.end(w.peerEnd, w.peerCause)
	case err != nil:
		w.fail(err)
	}
	return true
}

// parse handles all that it can of the staged bytes, and reports whether they were well formed.
func (w *Wire) parse() bool {
	rest := w.stage[:w.staged]
	var h header
	for !w.sawEnd {
		if w.payloadLeft > 0 {
			n := w.payloadLeft
			if n > len(rest) {
				if n = len(rest); w.current.needsWords() {
					n &^= wordBytes - 1
				}
			}
			if n == 0 {
				break
			}
			w.payloadLeft -= n
			w.current.absorb(rest[:n])
			rest = rest[n:]
			continue
		}
		if len(rest) < headerBytes {
			break
		}
		if !h.decode(rest) {
			return false
		}
		length := headerBytes + int(h.bytes)
		if h.streams() {
			length = headerBytes + int(h.padding)
		}
		if len(rest) < length {
			break
		}
		if !w.handle(&h, rest[headerBytes:length]) {
			return false
		}
		rest = rest[length:]
	}
	w.staged = copy(w.stage, rest)
	return true
}

// handle reports whether a record was in order. The payload of data or a parcel is yet to come.
func (w *Wire) handle(h *header, payload []byte) bool {
	switch h.kind {
	case openRecord:
		return w.takeOpen(h.channel, decodeKey(payload).Mirror())
	case letterRecord:
		chatter.Add(1)
		w.hub.node.Inject(w.peer, payload)
		return true
	case endRecord:
		w.sawEnd = true
		return true
	}
	if int(h.channel) >= len(w.theirs) || w.theirs[h.channel] == nil {
		return false
	}
	c := w.theirs[h.channel]
	switch h.kind {
	case dataRecord:
		w.current, w.payloadLeft = c, int(h.bytes)
		return c.takeData(h)
	case parcelRecord:
		w.current, w.payloadLeft = c, int(h.bytes)
		if c.key.Use == provider.Letters {
			return c.takeLetter(h)
		}
		return c.takeParcel(h)
	case servedRecord:
		return c.takeServed(h, payload)
	case announceRecord:
		return c.takeAnnouncement(h, decodeSource(payload))
	case takenRecord, refuseRecord:
		return c.takeAnswer(h.kind == takenRecord)
	case creditRecord:
		c.credit += int64(h.total)
		return c.credit <= 2*maxTotal
	case queuedRecord:
		c.setPromised(!c.closed)
		return true
	case drainRecord:
		return c.takeDrain(int64(h.total))
	}
	w.theirs[h.channel] = nil
	c.takeClose()
	return true
}
