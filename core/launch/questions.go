package launch

import (
	"os"
	"time"

	"pmr/core/internal/live"
	"pmr/core/launch/internal/message"
)

// relayTime is allowed for a question to reach another host, and for the answers to return.
const relayTime = time.Second

// questions are those of `pmr top` and `pmr stacks` that some host has yet to answer.
type questions struct {
	open   map[int]*question
	serial int
}

type question struct {
	awaited  map[*site]bool
	answers  []live.Rank
	snapshot chan live.Snapshot
}

// listenForQuestions returns nil if it cannot. A job must not fail because nobody can watch it.
func (j *job) listenForQuestions() *live.Listener {
	j.questions.open = map[int]*question{}
	listener, _ := live.Listen(os.Getpid(), live.WholeJob, func(asked live.Question) live.Snapshot {
		q := &question{awaited: map[*site]bool{}, snapshot: make(chan live.Snapshot, 1)}
		j.post(func() { j.ask(q, asked) })
		select {
		case snapshot := <-q.snapshot:
			return snapshot
		case <-j.over:
			return live.Snapshot{}
		}
	})
	return listener
}

func (j *job) ask(q *question, asked live.Question) {
	j.questions.serial++
	serial := j.questions.serial
	j.questions.open[serial] = q
	for _, s := range j.sites {
		if j.started && s.stage < idle {
			q.awaited[s] = true
			s.tell(message.Ask{Serial: serial, Question: asked})
		}
	}
	if len(q.awaited) == 0 {
		j.answer(serial)
		return
	}
	time.AfterFunc(asked.Patience+relayTime, func() { j.post(func() { j.answer(serial) }) })
}

func (j *job) takeAnswers(s *site, m message.Answers) {
	if q := j.questions.open[m.Serial]; q != nil {
		q.answers = append(q.answers, m.Ranks...)
		if delete(q.awaited, s); len(q.awaited) == 0 {
			j.answer(m.Serial)
		}
	}
}

// answer completes the hosts' answers with what the coordinator knows.
func (j *job) answer(serial int) {
	q := j.questions.open[serial]
	if q == nil {
		return
	}
	delete(j.questions.open, serial)
	ranks := make([]live.Rank, len(j.ranks))
	for _, rank := range q.answers {
		ranks[rank.Number] = rank
	}
	for number := range ranks {
		found, r := &ranks[number], &j.ranks[number]
		switch found.Number, found.Host = number, r.site.Host; {
		case found.State != live.Unseen:
		case r.exited && r.death != nil:
			found.State, found.Ending = live.Ended, r.death.Cause
		case r.exited && r.loss != nil && r.status == 0:
			found.State, found.Ending = live.Ended, "was lost with its host"
		case r.exited:
			found.State, found.Ending = live.Ended, message.DescribeExit(r.status)
		case j.started:
			found.State = live.Silent
		default:
			found.State = live.Unstarted
		}
	}
	q.snapshot <- live.Snapshot{Size: len(ranks), Ranks: ranks}
}
