package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"pmr/core/internal/boot/wire"
	"pmr/core/internal/live"
	"pmr/core/internal/proc"
	"pmr/core/launch/internal/message"
)

var errNoAnswer = errors.New("no answer")

// ask has every rank examined, off the host's goroutine, and reports them together.
func (h *Host) ask(order message.Ask) {
	ranks, addresses := make([]live.Rank, len(h.ranks)), sync.OnceValues(live.Addresses)
	var examining sync.WaitGroup
	for place, r := range h.ranks {
		found, started := &ranks[place], r.pid
		*found = live.Rank{Number: r.number, PID: started, State: live.Unjoined}
		switch m := r.member; {
		case r.exited:
			found.State, found.Ending = live.Ended, message.DescribeExit(r.status)
		case m != nil && !m.drained && !m.farewell && m.version >= wire.AnsweringVersion:
			found.PID = cmp.Or(m.pid, started)
			answer := make(chan []byte, 1)
			m.asked[order.Serial] = answer
			examining.Go(func() {
				found.Examine(func() (live.Report, error) { return m.ask(order, answer) })
				if found.State == live.Silent && !m.connected() {
					found.State = live.Finalized
				}
			})
		default:
			if m != nil {
				found.State = live.Finalized
			}
			examining.Go(func() {
				known, _ := addresses() // then it seems to be outside pmr
				examineUnconnected(found, known, order.Question)
			})
		}
	}
	go func() {
		examining.Wait()
		h.post(func() {
			for _, r := range h.ranks {
				if r.member != nil {
					delete(r.member.asked, order.Serial)
				}
			}
			h.report(message.Answers{Serial: order.Serial, Ranks: ranks})
		})
	}()
}

// ask goes by the rank's connection, which also reaches into another network namespace.
func (m *member) ask(order message.Ask, answer <-chan []byte) (report live.Report, err error) {
	question, err := json.Marshal(order.Question)
	if err != nil {
		return report, err
	}
	m.send(wire.Message{Kind: wire.Ask, Numbers: []int{order.Serial}, Data: question}.Encode())
	select {
	case encoded := <-answer:
		err = json.Unmarshal(encoded, &report)
	case <-time.After(order.Question.Patience):
		err = errNoAnswer
	}
	return report, err
}

func (m *member) takeAnswer(serial int, encoded []byte) {
	if answer := m.asked[serial]; answer != nil {
		delete(m.asked, serial)
		answer <- encoded
	}
}

func (m *member) dropQuestions() {
	for serial := range m.asked {
		m.takeAnswer(serial, nil)
	}
}

// examineUnconnected is for a rank that has not joined the launcher, or has left it. It may use pmr all the
// same: at the end of finalize, or through another library's ranks.
func examineUnconnected(rank *live.Rank, addresses []live.Address, question live.Question) {
	started, state := proc.Inspect(rank.PID)
	for _, address := range addresses {
		if address.Launcher == os.Getpid() && address.Rank == rank.Number &&
			(address.PID == started.PID || slices.Contains(proc.Process{PID: address.PID}.Ancestors(), started)) {
			*rank, _ = address.AskRank(question)
			return
		}
	}
	if state.Stopped {
		rank.State = live.Stopped
	}
}
