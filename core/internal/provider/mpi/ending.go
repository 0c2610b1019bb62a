package mpi

// tellAllUpTo is the largest communicator in which a rank ends a stream to every other, so that none
// waits for it in vain. In a larger one MPI might run out of connections.
var tellAllUpTo = 256

// ending follows a closed network. It ends its streams, learns which ranks have a stream to it, and
// reads those to their end. No message is then left in MPI. That takes all ranks.
type ending struct {
	begun  bool
	census *census // nil once it is over
}

// advanceEnding reports whether the ending is over. What MPI fails at counts as over.
func (n *network) advanceEnding() (over bool) {
	e := &n.ending
	if !e.begun {
		e.begun = true
		n.endStreams()
		e.census, _ = newCensus(n) // without memory for it, only this rank's sends are awaited
	}
	if e.census != nil {
		senders, done, err := e.census.advance()
		if !done && err == nil {
			return false
		}
		e.census = nil
		for _, peer := range senders {
			n.wireForEnding(peer).awaited = true
		}
	}
	for peer, w := range n.wires {
		w.out.reap()
		if (!w.awaited || w.in.discard()) && !w.out.busy() {
			w.in.release()
			w.out.release()
			delete(n.wires, peer)
		}
	}
	return len(n.wires) == 0
}

func (n *network) endStreams() {
	if n.size <= tellAllUpTo {
		for peer := range n.size {
			if peer != n.rank {
				n.wireForEnding(peer)
			}
		}
	}
	for _, w := range n.wires {
		w.out.end()
	}
}

func (n *network) wireForEnding(peer int) *wire {
	if n.wires[peer] == nil {
		n.wires[peer] = newWire(n, peer, 1)
	}
	return n.wires[peer]
}
