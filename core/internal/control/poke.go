package control

// A poke and its answer are messages of one byte, which no JSON envelope is.
var poke, pokeAnswer = []byte{'!'}, []byte{'.'}

// Poke has the peer's OnPoke called soon, unless there is no socket to it yet. It allocates nothing
// at either end. Pokes merge while one is unanswered, so they cannot fill a stopped rank's socket.
func (p *Peer) Poke() {
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	if p.pokes = min(p.pokes+1, 2); p.pokes == 1 && !p.signal(poke) {
		p.pokes = 0
	}
}

func (p *Peer) signal(message []byte) bool {
	if p.outlet == nil || !p.reachable() {
		return false
	}
	if len(p.backlog) > 0 || p.outlet.write(packet{message, NoFile}) != nil {
		p.backlog = append(p.backlog, packet{message, NoFile})
		p.flush()
	}
	return true
}

// takeSignal reports whether the byte is a poke or an answer.
func (n *Node) takeSignal(from *Peer, signal byte) bool {
	if signal == poke[0] && n.OnPoke != nil {
		n.OnPoke()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch signal {
	case poke[0]:
		from.signal(pokeAnswer)
	case pokeAnswer[0]:
		if from.pokes = max(from.pokes-1, 0); from.pokes > 0 {
			from.signal(poke)
		}
	default:
		return false
	}
	return true
}
