package core

import (
	"math"
	"unsafe"

	"pmr/core/internal/collective"
	"pmr/core/internal/direct"
	"pmr/core/internal/offheap"
	"pmr/core/internal/provider"
	"pmr/core/internal/transfer"
)

const (
	// messageBytes is the most that a collective sends at once, rounding aside. Both it and the
	// part of the vector that it is combined with stay in a core's own cache.
	messageBytes = 32 << 10
	// maxElementBytes keeps a message that was rounded up to whole elements within one frame.
	maxElementBytes = 16 << 10
	// sliceFrom is the vector from which slices save more copying than their second step costs.
	// Between two ranks they save none.
	sliceFrom = 4 << 10
)

// collectives is what a communicator makes at its first collective. Its guard protects it.
type collectives struct {
	links  map[int32]*transfer.Link
	memory offheap.Mapping // scratch, stage and both programs
	stage  uintptr         // holds a segment of an array that is not plain
	run    run
}

// prepare connects to this rank's partners and lays its schedules out for the direct entry.
func (c *Comm) prepare() error {
	k := &c.collectives
	if k.links == nil {
		k.links = map[int32]*transfer.Link{}
	}
	for _, rank := range collective.Partners(c.rank, c.Size()) {
		if k.links[int32(rank)] != nil { // from an attempt that ran out of something
			continue
		}
		link, err := c.session.endpoint.Connect(c.peer(rank), rank, provider.Key{Context: c.context, Internal: true})
		if err != nil {
			return err
		}
		k.links[int32(rank)] = link
	}

	whole, sliced := collective.Whole(c.rank, c.Size()), collective.Sliced(c.rank, c.Size())
	segmentBytes := messageBytes * uintptr(sliced.Spread)
	stepBytes := uintptr(len(whole.Steps)+len(sliced.Steps)+1) * unsafe.Sizeof(direct.Step{})
	var err error
	if k.memory, err = offheap.Private(2*segmentBytes + stepBytes); err != nil {
		return err
	}
	k.stage = k.memory.Address + segmentBytes
	s := c.state
	s.SetScratch(k.memory.Address)
	s.Sliced = k.layOut(sliced, k.stage+segmentBytes)
	s.Whole = k.layOut(whole, s.Sliced.End)
	if s.SliceFrom = sliceFrom; c.Size() <= 2 {
		s.SliceFrom = math.MaxInt
	}
	return nil
}

func (k *collectives) layOut(schedule collective.Schedule, at uintptr) direct.Program {
	steps := unsafe.Slice((*direct.Step)(offheap.At(at)), len(schedule.Steps))
	for i, step := range schedule.Steps {
		if steps[i].Step = step; step.Peer != collective.NoPeer {
			steps[i].Link = k.links[step.Peer].State
		}
	}
	return direct.Program{
		First: at, End: at + uintptr(len(steps))*unsafe.Sizeof(direct.Step{}),
		SegmentBytes: messageBytes * uintptr(schedule.Spread),
	}
}

func (k *collectives) release() { k.memory.Unmap() }
