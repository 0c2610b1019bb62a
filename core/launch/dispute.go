package launch

import (
	"fmt"
	"slices"
	"time"

	"pmr/core/launch/internal/message"
)

// hearingTime is how long suspicions are gathered, since only several show who is cut off.
// A short silence time shortens it, as a rank has used most of that before it suspects another.
const hearingTime = 300 * time.Millisecond

// memory is how many silence times may lie between two quarrels of one cut.
const memory = 4

// disputes is the state of the ranks that cannot reach each other.
type disputes struct {
	suspicions  map[*rank][]suspicion // the open ones, by suspect
	hearing     bool
	hearingTime time.Duration
	records     zoneRecords
	decidedAt   time.Time
}

type suspicion struct {
	message.Suspicion
	// upheld says that the suspect's host has since answered, and that the suspect runs. A host that
	// does not answer will be lost, and a rank that is stopped is not to blame for its silence.
	upheld bool
}

func (j *job) suspect(s message.Suspicion) {
	r := &j.ranks[s.Suspect]
	switch {
	case r.death != nil && (r.death.Init == 0 || r.death.Init == s.Init):
		j.announce(r)
	case r.leftInit >= s.Init:
		j.ranks[s.Rank].site.tell(message.Excuse{Suspicion: s})
	default:
		open := j.suspicions[r]
		if j.suspicions[r] = append(open, suspicion{Suspicion: s}); len(open) == 0 || open[len(open)-1].upheld {
			r.site.tell(message.Probe{Rank: s.Suspect, Init: s.Init})
		}
	}
}

// dropSuspicions reports whether there were any of that rank.
func (j *job) dropSuspicions(r *rank) bool {
	_, found := j.suspicions[r]
	delete(j.suspicions, r)
	return found
}

// closed answers those who suspect a rank that has left.
func (j *job) closed(r *rank, init int) {
	r.leftInit, r.condemned = max(r.leftInit, init), false
	open := j.suspicions[r]
	j.dropSuspicions(r)
	for _, s := range open {
		j.suspect(s.Suspicion)
	}
}

func (j *job) present(r *rank, stopped bool) {
	open := j.suspicions[r]
	if len(open) > 0 && stopped && !r.stopped {
		j.sinks.Say(fmt.Sprintf("%s cannot reach %s, which is stopped, and waits for it", j.name(&j.ranks[open[0].Rank]), j.name(r)))
	}
	if r.stopped = stopped; stopped || len(open) == 0 {
		return
	}
	for index := range open {
		open[index].upheld = true
	}
	if !j.hearing {
		j.hearing = true
		j.after(j.hearingTime, j.decide)
	}
}

// decide ends one rank of each pair that cannot work together.
func (j *job) decide() {
	j.hearing = false
	var quarrels []quarrel
	for r, open := range j.suspicions {
		for _, s := range open {
			accuser := &j.ranks[s.Rank]
			if s.upheld && accuser.takesPart(s.Init) && r.takesPart(s.Init) {
				quarrels = append(quarrels, quarrel{accuser, r, s.Init, s.Cause})
			}
		}
	}
	// A job that is failing has its cause already.
	if j.ending || j.termAt != nil || len(quarrels) == 0 {
		return
	}
	if time.Since(j.decidedAt) > memory*j.patience {
		j.records = zoneRecords{}
	}
	j.decidedAt = time.Now()
	slices.SortFunc(quarrels, compareQuarrels)
	for _, v := range j.records.chooseVictims(quarrels) {
		cause := fmt.Sprintf("was ended by the launcher: %s cannot reach %s, which %s", j.name(v.accuser), j.name(v.suspect), v.cause)
		v.victim.condemned = true
		v.victim.site.tell(message.Expel{Rank: v.victim.number, Init: v.init, Cause: cause})
	}
}

func (r *rank) takesPart(init int) bool {
	dead := r.death != nil && (r.death.Init == 0 || r.death.Init >= init)
	return !dead && !r.exited && !r.condemned && r.leftInit < init
}
