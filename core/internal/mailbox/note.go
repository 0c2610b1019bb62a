package mailbox

import (
	"unsafe"

	"pmr/core/internal/direct"
	"pmr/core/internal/element"
)

// kind says what a record is. It lies above the message's tag in the record's own.
type kind uint32

const (
	// From a sender.
	shortMessage kind = iota // the payload is the message; that of every other record is a note
	opaqueNote               // the short messages that follow have this opaque element type
	longNote                 // the envelope of a long message, whose payload awaits a pull
	urgeNote                 // the wait for that long message has turned slow
	offerNote                // the envelope of the earliest queued message with a wanted tag
	noneNote                 // no message with this wanted tag will come
	endNote                  // no message will come

	// From a receiver.
	pullNote    // ship the payload of that long or offered message
	dropNote    // it is consumed without its payload
	passNote    // no receive takes the offered message
	creditNote  // this many more bytes may be sent; it ends a pause
	pauseNote   // there will be no credit for now
	fullNote    // the pool has no room for an urged message
	wantNote    // this tag is wanted
	forgetNote  // no tag is wanted
	deafNote    // nothing more will be taken
	revokedNote // the same, since the communicator is revoked
)

// note is a record that is not a message.
type note struct {
	kind kind
	tag  int32
	noteBody
}

type noteBody struct {
	bytes   uint64
	opaque  uint64
	id      uint32 // the slot of the sender's request
	element element.Type

	first              bool // in an offer: no message is queued before it
	wantsTag, wantsAny bool // in the answer to one: what is wanted from now on
}

const noteBytes = unsafe.Sizeof(noteBody{})

func envelopeOf(k kind, send *direct.Request) note {
	return note{k, send.Tag, noteBody{bytes: uint64(send.Bytes), opaque: send.Opaque, id: send.Slot, element: send.Type}}
}

func (n *note) describe(source int32) direct.Status {
	return direct.Status{Bytes: uintptr(n.bytes), Opaque: n.opaque, Source: source, Tag: n.tag, Element: n.element, Known: true}
}
