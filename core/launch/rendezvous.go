package launch

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot"
	"pmr/core/internal/boot/wire"
)

// admit answers a process that has shown the secret and asks for a rank.
func (j *job) admit(m *member, version, number int) {
	var answer wire.Message
	switch {
	case version < wire.OldestVersion || version > wire.Version:
		answer = refusal("the program's libpmr and the pmr command are from different versions; use one installation for both")
	case number < 0 || number >= len(j.ranks):
		answer = refusal("the job has only %d ranks; leave PMR_RANK as `pmr run` set it", len(j.ranks))
	default:
		answer = j.claim(j.ranks[number], m)
	}
	j.server.answer(m, answer.Encode())
}

func refusal(format string, args ...any) wire.Message {
	return wire.Message{Kind: wire.Refused, Data: fmt.Appendf(nil, format, args...)}
}

// claim decides whether a process is the rank, or merely inherited the rank's environment.
func (j *job) claim(r *rank, m *member) wire.Message {
	claimant, _ := inspect(m.pid)
	if !slices.Contains(r.holders, claimant) {
		ancestors, complete := ancestry(claimant, r.pid)
		held := func(p process) bool { return slices.Contains(r.holders, p) }
		// An orphan's ancestors are unknown, but a wrapper would have waited for its program.
		if slices.ContainsFunc(ancestors, held) || !complete && len(r.holders) > 0 {
			return wire.Message{Kind: wire.Alone}
		}
		if r.exited {
			return refusal("the command that `pmr run` started has ended; a wrapper must wait for its program")
		}
		if user := slices.IndexFunc(ancestors, process.usesLibrary); user >= 0 {
			return refusal("this is a child of process %d, which has loaded pmr and not yet called init, and a child never "+
				"takes its parent's rank; call init in the parent first, and the child is a job of one rank", ancestors[user].pid)
		}
		if holder, alive := r.holder(); alive && r.member.connected() {
			return refusal("process %d holds this rank already; a wrapper may run pmr programs only one after another", holder.pid)
		}
		if group, err := unix.Getpgid(m.pid); err == nil && complete && group != unix.Getpgrp() {
			_ = r.groups.tie(group) // failing that, the program itself still ends with its connection
		}
	}
	r.holders = append(slices.DeleteFunc(r.holders, func(p process) bool { return p == claimant || !p.alive() }), claimant)
	j.leave(r.member)
	r.member, r.blames, m.rank = m, nil, r
	return wire.Message{Kind: wire.Welcome, Numbers: []int{j.options.Ranks}}
}

// handle acts on a message that follows the greeting.
func (j *job) handle(m *member, message wire.Message) {
	r := m.rank
	switch {
	case r != nil && message.Kind == wire.Contribute && len(message.Data) <= boot.MaxBlob:
		m.blob, m.waiting = message.Data, true
		j.settleRound()
	case r != nil && message.Kind == wire.Blame:
		j.blame(r, message.Numbers)
	case r != nil && message.Kind == wire.Abort && len(message.Numbers) == 1:
		j.abort(r, message.Numbers[0], string(message.Data))
		j.server.answer(m, wire.Message{Kind: wire.Aborting}.Encode())
	default:
		m.close()
	}
}

func (j *job) blame(r *rank, numbers []int) {
	for _, number := range numbers {
		if number >= 0 && number < len(j.ranks) && number != r.number && !slices.Contains(r.blames, number) {
			r.blames = append(r.blames, number)
		}
	}
}

// leave notes that a connection has ended, or has given way to a newer one.
func (j *job) leave(m *member) {
	if m != nil && m.gathered && m == m.rank.member && j.leaver == nil {
		j.leaver = m.rank
		j.settleRound()
	}
}

// settleRound answers the waiting ranks once all have contributed, or one never can.
func (j *job) settleRound() {
	if j.ending {
		return // the signal is on its way to them
	}
	var waiting []*member
	var ended []int
	for _, r := range j.ranks {
		if r.exited {
			ended = append(ended, r.number)
		} else if r.member != nil && r.member.waiting {
			waiting = append(waiting, r.member)
		}
	}
	waiting = j.turnAwayStranded(waiting)
	if len(ended) > 0 {
		j.answerAll(waiting, wire.Message{Kind: wire.Ended, Numbers: ended}, ended)
		return
	}
	// One that has just given up will be back, with another blob.
	if len(waiting) < len(j.ranks) || slices.ContainsFunc(waiting, func(m *member) bool { return !m.connected() }) {
		return
	}
	blobs := make([][]byte, len(waiting))
	for number, m := range waiting {
		blobs[number] = m.blob
		m.gathered = true
	}
	j.leaver = nil
	j.answerAll(waiting, wire.Gather(blobs), nil)
}

// turnAwayStranded answers those that wait in a later round of an init that another rank has left,
// and returns the rest. That rank may be back, but its blob would be for a first round.
func (j *job) turnAwayStranded(waiting []*member) []*member {
	if j.leaver == nil {
		return waiting
	}
	var first, later []*member
	for _, m := range waiting {
		if m.gathered {
			later = append(later, m)
		} else {
			first = append(first, m)
		}
	}
	left := []int{j.leaver.number}
	j.answerAll(later, wire.Message{Kind: wire.Left, Numbers: left}, left)
	return first
}

func (j *job) answerAll(waiting []*member, answer wire.Message, absent []int) {
	encoded := answer.Encode()
	for _, m := range waiting {
		m.waiting = false
		j.blame(m.rank, absent)
		j.server.answer(m, encoded)
	}
}
