package host

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/wire"
	"pmr/core/internal/proc"
)

// admit answers a process that has shown the secret and asks for a rank.
func (h *Host) admit(m *member, version, number int) {
	var answer wire.Message
	switch r := h.find(number); {
	case version < wire.OldestVersion || version > wire.Version:
		answer = refusal("the program's libpmr and the pmr command are from different versions; use one installation for both")
	case number < 0 || number >= h.job.Size:
		answer = refusal("the job has only %d ranks; leave PMR_RANK as `pmr run` set it", h.job.Size)
	case r == nil:
		answer = refusal("this rank was not started on this host; leave PMR_RANK as `pmr run` set it")
	default:
		m.version = version
		answer = h.claim(r, m)
	}
	m.send(answer.Encode())
	if m.rank != nil {
		m.inform(h.obituaries[0])
	}
}

func refusal(format string, args ...any) wire.Message {
	return wire.Message{Kind: wire.Refused, Data: fmt.Appendf(nil, format, args...)}
}

// claim decides whether a process is the rank, or merely inherited the rank's environment.
func (h *Host) claim(r *rank, m *member) wire.Message {
	claimant, _ := proc.Inspect(m.pid)
	if !slices.Contains(r.holders, claimant) {
		ancestors, complete := ancestry(claimant, r.pid)
		held := func(p proc.Process) bool { return slices.Contains(r.holders, p) }
		// An orphan's ancestors are unknown, but a wrapper would have waited for its program.
		if slices.ContainsFunc(ancestors, held) || !complete && len(r.holders) > 0 {
			return wire.Message{Kind: wire.Alone}
		}
		if r.exited {
			return refusal("the command that `pmr run` started has ended; a wrapper must wait for its program")
		}
		if err := proc.CheckParents(ancestors); err != nil {
			return refusal("%v", err)
		}
		if holder, alive := r.holder(); alive && r.member.connected() {
			return refusal("process %d holds this rank already; a wrapper may run pmr programs only one after another", holder.PID)
		}
		if group, err := unix.Getpgid(m.pid); err == nil && complete && group != unix.Getpgrp() {
			_ = r.groups.tie(group) // failing that, the program itself still ends with its connection
		}
	}
	if r.doomed {
		return refusal("this rank has died, and cannot join the job again")
	}
	r.holders = append(slices.DeleteFunc(r.holders, func(p proc.Process) bool { return p == claimant || !p.Alive() }), claimant)
	h.desk.Leave(r.place)
	h.forgive(r)
	r.member, m.rank, m.asked = m, r, map[int]chan []byte{}
	r.unjudged, m.process, m.network = append(r.unjudged, m), claimant, claimant.Network()
	h.watchProgram(m)
	h.reportJoined(m)
	welcome := wire.Message{Kind: wire.Welcome, Numbers: []int{h.job.Size, 0}}
	if m.version < wire.ArbiterVersion {
		m.farewell = true // it cannot say so
		welcome.Numbers = welcome.Numbers[:1]
	} else if h.job.Survive {
		welcome.Numbers[1] = 1
	}
	return welcome
}

// ancestry lists p's ancestors up to and including root, the nearest first. If the line does not
// lead there, as after a parent's exit, it is not complete, and lists root alone.
func ancestry(p proc.Process, root int) (ancestors []proc.Process, complete bool) {
	if p.PID == root {
		return nil, true
	}
	_, state := proc.Inspect(p.PID)
	for p.PID != root {
		if state.Parent <= 1 || state.Parent == os.Getpid() {
			top, _ := proc.Inspect(root)
			return []proc.Process{top}, false
		}
		p, state = proc.Inspect(state.Parent)
		ancestors = append(ancestors, p)
	}
	return ancestors, true
}
