package trace

import (
	"encoding/binary"
	"strings"
	"time"

	"pmr/core/records"
)

// The numbers of the fields in Perfetto's perfetto_trace.proto, each after its message.
const (
	tracePacket = 1

	packetTimestamp  = 8
	packetSequence   = 10
	packetEvent      = 11
	packetInterned   = 12
	packetFlags      = 13
	packetDefaults   = 59
	packetDescriptor = 60

	defaultsOfEvents = 11
	defaultTrack     = 11

	descriptorID            = 1
	descriptorName          = 2
	descriptorParent        = 5
	descriptorChildOrdering = 11
	descriptorPlace         = 12
	descriptorDescription   = 14

	eventAnnotation = 4
	eventType       = 9
	eventNameID     = 10
	eventLocationID = 34

	annotationNameID = 1
	annotationBool   = 2
	annotationUint   = 3
	annotationText   = 6

	internedEventName      = 2
	internedAnnotationName = 3
	internedLocation       = 4
	internedID             = 1
	internedText           = 2 // a name, or a location's file
	locationFunction       = 3
	locationLine           = 4
)

// And the values of its enumerations.
const (
	stateCleared = 1
	stateNeeded  = 2

	sliceBegin = 1
	sliceEnd   = 2
	instant    = 3

	explicitOrdering = 3
)

// message is a protocol buffer in the making.
type message []byte

func (m message) number(field int, value uint64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, uint64(field)<<3), value)
}

func (m message) part(field int, inner message) message {
	const lengthFollows = 2
	return append(binary.AppendUvarint(binary.AppendUvarint(m, uint64(field)<<3|lengthFollows), uint64(len(inner))), inner...)
}

// longestText bounds what the program's names take of a small limit.
const longestText = 500

// text keeps the end of a long one, as that tells paths apart. A protocol buffer's strings must be UTF-8.
func (m message) text(field int, text string) message {
	if len(text) > longestText {
		text = "..." + strings.ToValidUTF8(text[len(text)-longestText:], "")
	}
	return m.part(field, message(strings.ToValidUTF8(text, "\ufffd")))
}

// sequence writes the packets of one of Perfetto's tracks. It spells out each name once, and then refers to it.
type sequence struct {
	out     message
	id      uint64 // also the track's
	now     time.Duration
	names   map[name]uint64
	located map[records.Site]uint64

	interned, event, scratch message // of the packet in the making
}

type name struct {
	field int
	text  string
}

// openTrack appends to out. Tracks lie under their parent, if they have one, in the order of their ids.
func openTrack(out message, id, parent uint64, title, description string) *sequence {
	descriptor := message{}.number(descriptorID, id).text(descriptorName, title)
	if description != "" {
		descriptor = descriptor.text(descriptorDescription, description)
	}
	if parent == 0 {
		descriptor = descriptor.number(descriptorChildOrdering, explicitOrdering)
	} else {
		descriptor = descriptor.number(descriptorParent, parent).number(descriptorPlace, id)
	}
	defaults := message{}.part(defaultsOfEvents, message{}.number(defaultTrack, id))
	packet := message{}.number(packetSequence, id).number(packetFlags, stateCleared).
		part(packetDefaults, defaults).part(packetDescriptor, descriptor)
	return &sequence{out: out.part(tracePacket, packet), id: id, names: map[name]uint64{}, located: map[records.Site]uint64{}}
}

func (s *sequence) intern(field int, text string) uint64 {
	id, known := s.names[name{field, text}]
	if !known {
		id = uint64(len(s.names) + 1)
		s.names[name{field, text}] = id
		s.interned = s.interned.part(field, message{}.number(internedID, id).text(internedText, text))
	}
	return id
}

// The following methods add to the next event, and emit writes it.

func (s *sequence) call(text string) {
	s.event = s.event.number(eventNameID, s.intern(internedEventName, text))
}

func (s *sequence) locate(site records.Site) {
	id, known := s.located[site]
	if !known {
		id = uint64(len(s.located) + 1)
		s.located[site] = id
		s.interned = s.interned.part(internedLocation, message{}.number(internedID, id).text(internedText, site.File).
			text(locationFunction, site.Function).number(locationLine, uint64(site.Line)))
	}
	s.event = s.event.number(eventLocationID, id)
}

func (s *sequence) annotation(key string) message {
	return s.scratch[:0].number(annotationNameID, s.intern(internedAnnotationName, key))
}

func (s *sequence) annotateNumber(key string, value uint64) {
	s.scratch = s.annotation(key).number(annotationUint, value)
	s.event = s.event.part(eventAnnotation, s.scratch)
}

func (s *sequence) annotateTruth(key string, value bool) {
	var number uint64
	if value {
		number = 1
	}
	s.event = s.event.part(eventAnnotation, s.annotation(key).number(annotationBool, number))
}

func (s *sequence) annotateText(key, value string) {
	s.event = s.event.part(eventAnnotation, s.annotation(key).text(annotationText, value))
}

// emit never goes back in time, since Perfetto would then pair the wrong ends of slices.
func (s *sequence) emit(kind uint64, at time.Duration) {
	s.now, s.event = max(s.now, at), s.event.number(eventType, kind)
	s.scratch = s.scratch[:0].number(packetTimestamp, uint64(s.now)).number(packetSequence, s.id).number(packetFlags, stateNeeded)
	if len(s.interned) > 0 {
		s.scratch = s.scratch.part(packetInterned, s.interned)
	}
	s.scratch = s.scratch.part(packetEvent, s.event)
	s.out, s.interned, s.event = s.out.part(tracePacket, s.scratch), s.interned[:0], s.event[:0]
}
