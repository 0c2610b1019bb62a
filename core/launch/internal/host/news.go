package host

import (
	"math"
	"time"

	"pmr/core/internal/boot/wire"
	"pmr/core/internal/proc"
	"pmr/core/launch/internal/message"
)

// forGood is later than any init.
const forGood = math.MaxInt

// announce tells the ranks of deaths, and keeps those for the ranks that join later.
func (h *Host) announce(deaths []message.Death) {
	news := map[int][]byte{}
	for _, death := range deaths {
		encoded := wire.Message{Kind: wire.Died, Numbers: []int{death.Rank}, Data: []byte(death.Cause)}.Encode()
		news[death.Init] = append(news[death.Init], encoded...)
	}
	for init, encoded := range news {
		h.obituaries[init] = append(h.obituaries[init], encoded...)
		for _, r := range h.ranks {
			if m := r.member; m != nil && (init == 0 || init == m.init) {
				m.inform(encoded)
			}
		}
	}
	for _, death := range deaths {
		if death.Init == 0 {
			h.desk.End(death.Rank)
		}
	}
}

// inform sends what a rank has not asked for, if its library can take that.
func (m *member) inform(encoded []byte) {
	if len(encoded) > 0 && m.version >= wire.ArbiterVersion && !m.drained {
		m.send(encoded)
	}
}

func (h *Host) suspect(m *member, number int, cause []byte) {
	if number >= 0 && number < h.job.Size && number != m.rank.number && m.init != 0 {
		text := string(cause[:min(len(cause), wire.MaxCause)])
		h.report(message.Suspicion{Rank: m.rank.number, Suspect: number, Init: m.init, Cause: text, Network: h.networkOf(m)})
	}
}

func (h *Host) networkOf(m *member) message.Network {
	network := message.Network{Name: m.network}
	for _, r := range h.ranks {
		if !r.dead && r.member != nil && r.member.network == m.network {
			network.Ranks++
		}
	}
	return network
}

// excuse answers a rank whose suspect has left.
func (h *Host) excuse(s message.Suspicion) {
	if r := h.find(s.Rank); r != nil && r.member != nil && r.member.init == s.Init {
		r.member.inform(wire.Message{Kind: wire.Closed, Numbers: []int{s.Suspect}}.Encode())
	}
}

// left notes that a rank is done with an init. Only a suspect's leaving is reported.
func (h *Host) left(r *rank, init int) {
	if r.leftInit = max(r.leftInit, init); r.suspected {
		h.report(message.Closed{Rank: r.number, Init: r.leftInit})
	}
}

// probe says how a suspect is. One that is on its way out is reported when that is over.
func (h *Host) probe(p message.Probe) {
	r := h.find(p.Rank)
	if r == nil || r.dead {
		return
	}
	r.suspected = true
	m := r.member
	switch {
	case r.leftInit >= p.Init:
		h.left(r, 0)
	case m != nil && m.drained && m.farewell: // it gave up before it had the table
		h.left(r, p.Init)
	case m != nil && !r.doomed:
		_, state := proc.Inspect(m.pid)
		ending := m.ending() || len(r.unjudged) != 1
		if !ending {
			h.report(message.Present{Rank: r.number, Stopped: state.Stopped, Network: h.networkOf(m)})
		}
		if (ending || state.Stopped) && !r.probing {
			r.probing = true
			time.AfterFunc(lookTime, func() {
				h.post(func() {
					r.probing = false
					h.probe(p)
				})
			})
		}
	}
}

// ending reports whether the member is on its way out, so that it will soon be judged. One that
// was killed may close its peers' sockets long before ours.
func (m *member) ending() bool { return m.gone || m.exiting || !m.connected() || proc.Exiting(m.pid) }

// obeyExpel spares a rank that has left or begun to end meanwhile.
func (h *Host) obeyExpel(e message.Expel) {
	r := h.find(e.Rank)
	if r == nil || r.dead {
		return
	}
	if r.suspected = true; r.leftInit >= e.Init || len(r.unjudged) == 0 {
		h.left(r, e.Init)
	} else if !r.doomed && !r.member.ending() {
		h.expel(r, e.Cause)
	}
}
