package host

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pmr/core/launch/internal/message"
)

// A program has left if it said farewell, and has died if it ended without. Its end and its last
// words reach the host by different ways, so it is judged once both are in.

// exited notes the end of the process that was started for a rank.
func (h *Host) exited(r *rank, status syscall.WaitStatus) {
	if r.exited { // a debugger has held the news back
		return
	}
	r.exited, r.status = true, status
	h.endSpool(r)
	if r.doomed || h.job.Survive && message.ExitCode(status) != 0 {
		h.doom(r)
	}
	for _, m := range slices.Clone(r.unjudged) {
		if m.pid == r.pid || m.process.Gone() {
			h.programEnded(m)
		}
	}
	h.settle(r)
}

// programEnded ends the connection after what it holds, as a forked child may keep it open.
func (h *Host) programEnded(m *member) {
	m.gone = true
	_ = m.conn.CloseRead()
	h.judge(m)
}

// hidden reports whether the program is outside this PID namespace, so that only its connection shows it.
func (m *member) hidden() bool { return m.pid == 0 }

// leave notes that a connection has ended.
func (h *Host) leave(m *member) {
	r := m.rank
	if r == nil {
		return
	}
	m.dropQuestions()
	m.drained, m.gone = true, m.gone || m.hidden()
	// A process loses its memory before its descriptors, so one that has both is not on its way out.
	if !m.farewell && !m.gone && !h.finishing && m.process.HasMemory() {
		if h.job.Survive {
			h.expel(r, "hung up without finalize, as an exec does, and was killed")
		} else {
			m.gone = true
		}
	}
	// In a job that survives, ranks in init are to hear of the death, and not of a hang-up.
	if r.member == m && (m.farewell || !h.job.Survive) {
		h.desk.Leave(r.place)
	}
	h.judge(m)
}

func (h *Host) judge(m *member) {
	r := m.rank
	index := slices.Index(r.unjudged, m)
	if index < 0 || !m.drained || !m.gone && (!m.farewell || r.sentence != "") {
		return
	}
	r.unjudged = slices.Delete(r.unjudged, index, index+1)
	m.stopWatching()
	switch {
	case r.sentence != "":
		h.die(r, message.Death{Cause: r.sentence, Expelled: true})
	case m.farewell || m.exiting && m.status == 0:
		h.left(r, m.init)
	case r.exited && (m.pid == r.pid || r.doomed && r.status.Signaled() && !m.exiting):
		r.vanished = true // settle knows the cause
	default:
		death := message.Death{Cause: "ended without finalize", Status: m.status}
		if m.exiting {
			death.Cause = message.DescribeStatus(m.status)
		}
		if h.job.Survive {
			h.die(r, death)
		} else if death.Init = m.init; m.init != 0 { // its wrapper may start another
			h.die(r, death)
		}
	}
	h.settle(r)
}

// settle reports a rank's exit, once its programs that have ended are judged.
func (h *Host) settle(r *rank) {
	if !r.exited || r.settled || slices.ContainsFunc(r.unjudged, func(m *member) bool { return m.gone || r.doomed }) {
		return
	}
	r.settled = true
	// Python finalizes whatever its status, and a job that goes on must hear of that failure too.
	switch {
	case message.ExitCode(r.status) != 0 && (r.vanished || r.member == nil || h.job.Survive):
		h.die(r, message.Death{Cause: message.DescribeExit(r.status)})
	case !r.dead && len(r.unjudged) == 0:
		h.left(r, forGood)
	}
	h.running--
	h.report(message.Exited{Rank: r.number, Status: r.status})
	if !r.dead { // else the announcement comes first
		h.desk.End(r.number)
	}
	h.reportIfIdle()
}

func (h *Host) die(r *rank, death message.Death) {
	if r.dead {
		return
	}
	death.Rank, r.dead = r.number, death.Init == 0
	h.report(death)
	if h.job.Survive {
		h.doom(r)
	}
}

// expel kills a rank at once. It is reported dead once its program is gone.
func (h *Host) expel(r *rank, cause string) {
	if r.sentence == "" {
		r.sentence = cause
	}
	h.doom(r)
	h.sweep(r)
}

// doom kills a rank's programs, and later the rest: a wrapper may have something to say, as may a tee.
func (h *Host) doom(r *rank) {
	r.doomed = true
	for _, m := range r.unjudged {
		if m.process.Kill(); m.hidden() {
			m.close()
		}
	}
	grace := h.job.KillAfter
	if r.exited {
		grace = lingerTime
	}
	time.AfterFunc(grace, func() { h.post(func() { h.sweep(r) }) })
}

// sweep kills all that is left of a rank.
func (h *Host) sweep(r *rank) {
	if !r.exited {
		_ = unix.Kill(r.pid, unix.SIGKILL) // even if it has changed its group
	}
	r.groups.cut()
	h.confirmKill(r)
}
