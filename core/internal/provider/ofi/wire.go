//go:build ofi && cgo

package ofi

// #include "shim.h"
import "C"

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"pmr/core/internal/control"
	"pmr/core/internal/words"
)

// sendsPerWire keeps a peer that does not read from holding all send buffers.
const sendsPerWire = C.OFI_SENDS / 4

// wire is one peer's share of the endpoint, whose lock guards it.
type wire struct {
	e       *endpoint
	process *control.Peer
	name    []byte
	address C.fi_addr_t

	// A provider that cannot connect may say "try again" for ever.
	patience     time.Duration
	refusedSince time.Time
	hasSent      bool

	sending  atomic.Int32 // send buffers in use
	failure  error        // of sending
	fetching []*registration
	accesses *accesses // nil before the first
	closed   bool

	stream

	path string // both ends' addresses, for messages
}

func (w *wire) Handshake() []byte {
	handshake := make([]byte, routeBytes)
	w.own.put(handshake)
	return handshake
}

func (w *wire) Connect(handshake []byte) error {
	if len(handshake) != routeBytes {
		return errors.New("the peer's ofi handshake is malformed; run the same version of pmr on every host")
	}
	if !w.e.lock.enter() {
		return w.e.ended()
	}
	defer w.e.lock.leave()
	w.peer = routeAt(handshake)
	var address C.fi_addr_t
	if err := check("fi_av_insert", C.ofi_insert(w.e.port, unsafe.Pointer(&w.name[0]), &address)); err != nil {
		return fmt.Errorf("libfabric refuses the peer's address (%w); FI_LOG_LEVEL=warn shows why", err)
	}
	w.address = address
	return nil
}

func (w *wire) Write(pieces [][]byte) (int, error) {
	e := w.e
	if !e.lock.enter() {
		return 0, e.ended()
	}
	left := 0
	for _, piece := range pieces {
		left += len(piece)
	}
	from, total := gather{pieces: pieces}, 0
	for total < left && w.failure == nil {
		n, ok := 0, false
		if w.unread < window {
			n, ok = w.transmit(&from, left-total)
		}
		if !ok {
			e.poll() // for credits, buffers and connections
			break
		}
		total += n
	}
	err := w.failure
	e.lock.leave()
	return total, err
}

// transmit sends one message with as many of the next bytes as fit, and returns their number.
// It falls back on injecting, so that wires go on while others hold the send buffers.
func (w *wire) transmit(from *gather, bytes int) (_ int, ok bool) {
	e := w.e
	bytes += headerBytes
	buffered := bytes > e.maxInject && !e.sends.empty() && w.sending.Load() < sendsPerWire
	var message []byte
	switch {
	case buffered:
		message = e.buffer(e.sends.next())[:min(bytes, e.maxMessage)]
	case bytes <= e.maxInject:
		message = e.staging[:bytes]
	case e.maxInject > headerBytes && w.sending.Load() == 0:
		message = e.staging[:e.maxInject]
	default:
		return 0, false
	}
	n := from.take(message[headerBytes:])
	w.seal(message)

	var result status
	if buffered {
		result = e.send(len(message), w.address, w)
	} else {
		result = e.inject(len(message), w.address)
	}
	if result != 0 {
		w.refused(result)
		return 0, false
	}
	if buffered {
		w.sending.Add(1)
	}
	w.hasSent = true
	w.sent(message)
	return n, true
}

func (w *wire) refused(result status) {
	switch {
	case result != again:
		w.fail(result)
	case w.hasSent || w.patience == 0:
	case w.refusedSince.IsZero():
		w.refusedSince = time.Now()
	case time.Since(w.refusedSince) > w.patience:
		w.failure = fmt.Errorf("libfabric made no connection in %v %s; choose the network with PMR_TCP_INTERFACE or "+
			"PMR_OFI_PROVIDER, or raise PMR_CONNECT_TIMEOUT%s", w.patience, w.path, w.e.lockLimitHint())
	}
}

func (w *wire) fail(cause error) {
	if w.failure == nil {
		w.failure = fmt.Errorf("libfabric cannot send: %w; FI_LOG_LEVEL=warn shows why%s", cause, w.e.lockLimitHint())
	}
}

// lockLimitHint names what a provider often lacks as it connects: ofi_rxm registers over 32 MiB then.
func (e *endpoint) lockLimitHint() string {
	if limit, limited := lockLimit(); limited && e.registersLocal {
		return "; its own buffers may need more than ulimit -l, which is " + words.Bytes(limit)
	}
	return ""
}

func (w *wire) completed(failure error) {
	w.sending.Add(-1)
	if failure != nil {
		w.fail(failure)
	}
}

func (w *wire) Flushing() bool { return w.sending.Load() > 0 }

func (w *wire) Read(pieces [][]byte) (int, error) {
	e := w.e
	if !e.lock.enter() {
		return 0, e.ended()
	}
	// Whatever else has completed may stand before this wire's message. A flood must not hold us, though.
	// With no pieces, the caller awaits its accesses, and a message that it leaves unread must not stop that.
	for rounds := 0; (!w.readable() || len(pieces) == 0) && rounds < maxPolls && e.poll(); rounds++ {
	}
	to := gather{pieces: pieces}
	n := e.sorter.read(&w.stream, &to)
	if w.owed >= window/2 && w.failure == nil {
		w.transmit(&gather{}, 0)
	}
	var err error
	if n == 0 {
		if len(w.fetching) > 0 {
			w.advanceFetches()
		}
		if err = e.broken; err == nil {
			err = w.failure // the stream has a gap, and the writer may never call again
		}
	}
	e.lock.leave()
	return n, err
}

const maxPolls = 64

// Delivered knows only of messages whose credits have come back: libfabric may drop others at a close.
func (w *wire) Delivered() bool {
	if !w.e.lock.enter() {
		return false
	}
	defer w.e.lock.leave()
	return w.unread == 0
}

func (w *wire) Close() {
	e := w.e
	if !e.lock.enter() {
		return
	}
	if !w.closed {
		w.closed = true
		e.sorter.remove(&w.stream)
	}
	if w.stopTransfers() {
		if e.exposed && !e.overVerbs && w.process.Fate() == control.Died { // its last writes must not land later
			e.drain()
		}
		e.lock.leave()
		return
	}
	e.end(errors.New("libfabric's endpoint was closed, as nothing else could stop a transfer from a rank that had fallen silent"))
}
