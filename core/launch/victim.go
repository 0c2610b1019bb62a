package launch

import (
	"cmp"
	"slices"
)

// quarrel is a rank that cannot reach another, while the launcher reaches both.
type quarrel struct {
	accuser, suspect *rank
	init             int
	cause            string
}

func compareQuarrels(a, b quarrel) int {
	return cmp.Or(cmp.Compare(a.accuser.number, b.accuser.number), cmp.Compare(a.suspect.number, b.suspect.number))
}

// sentence is a rank to end, and one of its quarrels.
type sentence struct {
	victim *rank
	quarrel
}

// zone is the ranks that a cut takes together: those of a host, or of a network namespace on it.
type zone struct {
	site    *site
	network string
}

// record is a zone's part in the recent quarrels. Those of one cut may come one at a time.
type record struct {
	foes   map[*record]bool
	losses int // quarrels with another zone that ended a rank of its own
}

type zoneRecords map[zone]*record

func (all zoneRecords) of(r *rank) *record {
	z := zone{r.site, r.network.Name}
	if all[z] == nil {
		all[z] = &record{foes: map[*record]bool{}}
	}
	return all[z]
}

// party is one side of some quarrels.
type party struct {
	*rank
	zone    *record
	foes    map[*party]quarrel
	accused bool
}

// chooseVictims picks few ranks, so that no quarrel has both its sides left.
func (all zoneRecords) chooseVictims(quarrels []quarrel) (sentences []sentence) {
	byRank := map[*rank]*party{}
	var parties []*party
	partyOf := func(r *rank) *party {
		if byRank[r] == nil {
			byRank[r] = &party{rank: r, zone: all.of(r), foes: map[*party]quarrel{}}
			parties = append(parties, byRank[r])
		}
		return byRank[r]
	}
	for _, q := range quarrels {
		accuser, suspect := partyOf(q.accuser), partyOf(q.suspect)
		accuser.foes[suspect], suspect.foes[accuser], suspect.accused = q, q, true
		if accuser.zone != suspect.zone {
			accuser.zone.foes[suspect.zone], suspect.zone.foes[accuser.zone] = true, true
		}
	}
	for len(parties) > 0 {
		worst := slices.MaxFunc(parties, compareGuilt)
		var own []quarrel
		for foe, q := range worst.foes {
			own = append(own, q)
			delete(foe.foes, worst)
			if len(worst.foes)+worst.spared == 1 {
				foe.spared++
			}
			if foe.zone != worst.zone {
				worst.zone.losses++
			}
		}
		sentences = append(sentences, sentence{worst.rank, slices.MinFunc(own, compareQuarrels)})
		parties = slices.DeleteFunc(parties, func(p *party) bool { return p == worst || len(p.foes) == 0 })
	}
	return sentences
}

// compareGuilt puts the likelier cause last. One side of a cut must go entirely, so it keeps to
// the side that it began with.
func compareGuilt(a, b *party) int {
	count := func(yes bool) int {
		if yes {
			return 1
		}
		return 0
	}
	return cmp.Or(
		cmp.Compare(len(a.zone.foes), len(b.zone.foes)),
		cmp.Compare(a.zone.losses, b.zone.losses),
		cmp.Compare(len(a.foes)+a.spared, len(b.foes)+b.spared),
		cmp.Compare(b.network.Ranks, a.network.Ranks),
		cmp.Compare(count(a.accused), count(b.accused)),
		cmp.Compare(a.number, b.number),
	)
}
