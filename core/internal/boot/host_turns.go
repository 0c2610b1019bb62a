package boot

import "sync"

// turn is one for the process, since the hosts of all communicators are one library.
var turn sync.Mutex

// InTurns returns h such that no two calls overlap, unless its thread level allows that.
// Abort does not wait for its turn: a signal handler may call it in the middle of another's.
func InTurns(h Host) Host {
	if h.ThreadLevel() >= ThreadMultiple {
		return h
	}
	return inTurns{h}
}

type inTurns struct{ Host }

func (h inTurns) Send(buffer []byte, peer, tag int) (Request, error) {
	turn.Lock()
	defer turn.Unlock()
	return h.Host.Send(buffer, peer, tag)
}

func (h inTurns) Receive(buffer []byte, peer, tag int) (Request, error) {
	turn.Lock()
	defer turn.Unlock()
	return h.Host.Receive(buffer, peer, tag)
}

func (h inTurns) Test(request Request) (bool, int, error) {
	turn.Lock()
	defer turn.Unlock()
	return h.Host.Test(request)
}

func (h inTurns) Cancel(request Request) error {
	turn.Lock()
	defer turn.Unlock()
	return h.Host.Cancel(request)
}

func (h inTurns) Release() {
	turn.Lock()
	defer turn.Unlock()
	h.Host.Release()
}
