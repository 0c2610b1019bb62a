package ofi

// stream is the protocol's state at one end of a wire: order and flow control.
// libfabric need not keep order, and may not complete in order even where it does.
type stream struct {
	own, peer route

	toSend uint8 // the next sequence number
	unread int   // messages sent whose credit has not come back
	toRead uint8
	owed   int // messages read whose credit has not been sent
	inbox  [window]arrival
}

// arrival is a message that is not yet read to its end.
type arrival struct {
	rest   []byte // empty while nothing has arrived
	buffer int    // the receive buffer that holds it, or noBuffer
	copied []byte
}

const noBuffer = -1

// sorter hands the messages of the shared receive buffers to their streams.
type sorter struct {
	streams []*stream // by route index; nil once closed
	// spare is how many more receive buffers the streams may hold on to. Past that a message is
	// copied, so that a wire that nobody reads leaves buffers for the others.
	spare   int
	release func(buffer int)
}

// sort takes over a receive buffer. A message that no open wire expects is dropped.
func (s *sorter) sort(message []byte, buffer int) {
	to, payload := s.admit(message)
	switch {
	case len(payload) == 0:
		s.release(buffer)
	case s.spare > 0:
		s.spare--
		to.rest, to.buffer = payload, buffer
	default:
		to.copied = append(to.copied[:0], payload...)
		to.rest, to.buffer = to.copied, noBuffer
		s.release(buffer)
	}
}

// admit takes a message's credits, and returns its payload with the place for it.
func (s *sorter) admit(message []byte) (*arrival, []byte) {
	h, payload, ok := parse(message)
	if !ok || uint(h.index) >= uint(len(s.streams)) {
		return nil, nil
	}
	to := s.streams[h.index]
	if to == nil || to.own.token != h.token || int(h.credits) > to.unread {
		return nil, nil
	}
	place := &to.inbox[h.sequence%window]
	if len(payload) > 0 && (h.sequence-to.toRead >= window || len(place.rest) > 0) {
		return nil, nil
	}
	to.unread -= int(h.credits)
	return place, payload
}

//go:nosplit
func (s *stream) readable() bool { return len(s.inbox[s.toRead%window].rest) > 0 }

// read moves what has arrived in order into the pieces, and returns the number of bytes.
func (s *sorter) read(from *stream, to *gather) (total int) {
	for !to.ended() && from.readable() {
		next := &from.inbox[from.toRead%window]
		n := copy(to.rest(), next.rest)
		to.skip(n)
		total += n
		if n < len(next.rest) {
			next.rest = next.rest[n:]
			continue
		}
		s.discard(next)
		from.toRead++
		from.owed++
	}
	return total
}

func (s *sorter) discard(a *arrival) {
	a.rest = a.rest[:0]
	if a.buffer != noBuffer {
		s.spare++
		s.release(a.buffer)
	}
}

// add gives a stream its route.
func (s *sorter) add(added *stream, token uint64) {
	added.own = route{token, uint32(len(s.streams))}
	s.streams = append(s.streams, added)
}

// remove drops what a stream holds, and all that comes for it later.
func (s *sorter) remove(removed *stream) {
	s.streams[removed.own.index] = nil
	for i := range removed.inbox {
		if len(removed.inbox[i].rest) > 0 {
			s.discard(&removed.inbox[i])
		}
	}
}

// seal completes a message whose payload, if it has one, is in place.
func (s *stream) seal(message []byte) { s.nextHeader().put(message) }

//go:nosplit
func (s *stream) nextHeader() header { return header{s.peer, s.toSend, uint8(min(s.owed, window))} }

// sent accounts for the sealed message.
func (s *stream) sent(message []byte) { s.sentBytes(len(message)) }

//go:nosplit
func (s *stream) sentBytes(bytes int) {
	s.owed -= min(s.owed, window)
	if bytes > headerBytes {
		s.toSend++
		s.unread++
	}
}
