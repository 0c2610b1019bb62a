package verbs

import (
	"fmt"
	"slices"
)

const (
	// maxPartitions is how much of a port's table is read. Each entry may cost a call to the firmware.
	maxPartitions = 16
	fullMember    = 0x8000
)

// partitions are the first keys in an InfiniBand port's table. Two ports can talk in a partition
// that both are in, unless both are limited members, as hosts often are in the default one.
type partitions []uint16

// indexTowards returns the entry to use with a peer, which picks the same partition: the one
// nearest the top of both tables.
func (p partitions) indexTowards(theirs partitions) (int, error) {
	if len(p) == 0 || len(theirs) == 0 { // RoCE has only one
		return 0, nil
	}
	var ranked []int
	for i, own := range p {
		for j, other := range theirs {
			if number := own &^ fullMember; number != 0 && number == other&^fullMember && (own|other)&fullMember != 0 {
				ranked = append(ranked, (i+j)<<16|int(number))
			}
		}
	}
	if len(ranked) == 0 {
		return 0, fmt.Errorf("the InfiniBand ports share no partition with a full member: this one has %s, and the peer's has %s; "+
			"ask the fabric's administrator, choose a port with PMR_VERBS_DEVICE, %s", p, theirs, orTCP)
	}
	number := uint16(slices.Min(ranked))
	if index := slices.Index(p, number|fullMember); index >= 0 {
		return index, nil
	}
	return slices.Index(p, number), nil
}

func (p partitions) String() string {
	return fmt.Sprintf("%#04x", []uint16(slices.DeleteFunc(slices.Clone(p), func(key uint16) bool { return key&^fullMember == 0 })))
}
