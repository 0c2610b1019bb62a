package ofi

import "encoding/binary"

const (
	headerBytes = 16
	// messageBytes is the longest message, with its header. ofi_rxm sends that much eagerly.
	messageBytes = 16 << 10
	// window is how many messages of a wire may be unread, which bounds what a receiver stores.
	// Sequence numbers have 8 bits, so it is at most 128.
	window = 128
)

// route names the receiving end of a wire. Only the other end learns it.
type route struct {
	token uint64 // random
	index uint32 // among the endpoint's wires
}

const routeBytes = 12

func (r route) put(to []byte) {
	binary.LittleEndian.PutUint64(to, r.token)
	binary.LittleEndian.PutUint32(to[8:], r.index)
}

func routeAt(from []byte) route {
	return route{binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint32(from[8:])}
}

// header begins every message. One with no payload only returns credits, and has no sequence.
type header struct {
	route
	sequence uint8
	credits  uint8 // messages that the sender has read since it last said so
}

// put writes the header at the start of a whole message.
func (h header) put(message []byte) { h.putSized((*[headerBytes]byte)(message), len(message)) }

//go:nosplit
func (h header) putSized(to *[headerBytes]byte, bytes int) {
	h.route.put(to[:])
	binary.LittleEndian.PutUint16(to[routeBytes:], uint16(bytes))
	to[14], to[15] = h.sequence, h.credits
}

// headerAt also returns the length that the message claims.
//
//go:nosplit
func headerAt(from *[headerBytes]byte) (h header, bytes int) {
	return header{routeAt(from[:]), from[14], from[15]}, int(binary.LittleEndian.Uint16(from[routeBytes:]))
}

// parse splits a message, unless it is not as long as it says.
func parse(message []byte) (h header, payload []byte, ok bool) {
	if len(message) < headerBytes || len(message) > messageBytes {
		return header{}, nil, false
	}
	h, stated := headerAt((*[headerBytes]byte)(message))
	if stated != len(message) {
		return header{}, nil, false
	}
	return h, message[headerBytes:], true
}

// gather walks over the pieces of a Read or a Write.
type gather struct {
	pieces [][]byte
	offset int // in the first piece
}

func (g *gather) ended() bool { return len(g.pieces) == 0 }

func (g *gather) rest() []byte { return g.pieces[0][g.offset:] }

func (g *gather) skip(n int) {
	if g.offset += n; g.offset == len(g.pieces[0]) {
		g.pieces, g.offset = g.pieces[1:], 0
	}
}

// take moves the next bytes into a buffer, and returns their number.
func (g *gather) take(to []byte) (total int) {
	for total < len(to) && !g.ended() {
		n := copy(to[total:], g.rest())
		g.skip(n)
		total += n
	}
	return total
}
