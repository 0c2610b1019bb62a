package mpi

import (
	"fmt"

	"pmr/core/internal/boot"
)

// A chunk is its communicator's context and then bytes of the stream. One with no such bytes ends it.
const (
	markBytes  = 8
	chunkBytes = 64 << 10
)

// route is where a wire's chunks go to and come from.
type route struct {
	host      boot.Host
	peer, tag int
	context   uint64
}

func (r *route) failure(doing string, cause error) error {
	return fmt.Errorf("MPI failed to %s rank %d: %w; see that MPI's error codes, or choose another PMR_PROVIDER", doing, r.peer, cause)
}

type wire struct {
	network *network
	out     sender
	in      receiver
	awaited bool // by the network's ending, since the peer has a wire to this rank
}

func newWire(n *network, peer, receives int) *wire {
	route := route{host: n.host, peer: peer, tag: n.chunkTag(), context: n.context}
	return &wire{network: n, out: sender{route: route}, in: receiver{route: route, depth: receives}}
}

func (w *wire) Handshake() []byte    { return nil }
func (w *wire) Connect([]byte) error { return nil }

func (w *wire) Write(pieces [][]byte) (int, error) { return w.out.write(pieces) }

func (w *wire) Read(pieces [][]byte) (int, error) {
	read, err := w.in.read(pieces)
	if read > 0 {
		return read, nil
	}
	w.out.reap()
	if err == nil {
		err = w.out.err // or a rank that has written all would wait for an answer for ever
	}
	return 0, err
}

// Delivered does not wait for the peer if the ending will: the peer may sit in a call of MPI's.
func (w *wire) Delivered() bool {
	w.out.reap()
	return w.out.err == nil && (!w.out.busy() || w.network.lingers())
}

// Flushing reports whether MPI may need more Reads to finish a send.
func (w *wire) Flushing() bool { return w.out.busy() }

// Close leaves the rest to the network's ending.
func (w *wire) Close() {
	if w.network.mayCall() {
		w.out.end()
	}
}
