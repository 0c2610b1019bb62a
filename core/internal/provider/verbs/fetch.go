package verbs

import "pmr/core/internal/provider"

// target is registered memory, with the state of the fetch into it.
type target struct {
	address uintptr
	key     uint32

	source       provider.Source
	asked, bytes uintptr // of the fetch: those that reads were posted for, and all
	reads        int     // under way
	next         *target
}

// fetches is the line of targets that have reads left to post.
type fetches struct {
	first, last *target
	reads       int // under way
}

func (s *stream) fetch(t *target, source provider.Source, bytes uintptr) {
	t.source, t.asked, t.bytes, t.next = source, 0, bytes, nil
	if bytes == 0 || s.failure != nil {
		return
	}
	if s.first == nil {
		s.first = t
	} else {
		s.last.next = t
	}
	s.last = t
	s.addReads()
	s.flush()
}

// addReads queues no more reads than the peer can serve at once, since one more would hold up
// the writes behind it.
func (s *stream) addReads() {
	for s.first != nil && s.reads < s.maxReads && s.freeSends() > 0 {
		t := s.first
		bytes := min(t.bytes-t.asked, s.maxRead)
		s.add(request{
			operation: remoteRead, signalled: true, bytes: uint32(bytes),
			local: t.address + t.asked, localKey: t.key,
			remote: t.source.Address + uint64(t.asked), remoteKey: uint32(t.source.Key),
		}, t)
		t.reads++
		s.reads++
		if t.asked += bytes; t.asked == t.bytes {
			s.first = t.next
		}
	}
}

func (s *stream) fetched(t *target) (bool, error) {
	if t.asked == t.bytes && t.reads == 0 {
		return true, nil
	}
	return false, s.failure
}
