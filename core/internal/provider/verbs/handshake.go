package verbs

import (
	"encoding/json"
	"errors"
	"math/bits"
	"net/netip"

	"pmr/core/internal/provider"
)

// handshake describes one end of a wire to the other.
type handshake struct {
	QueuePair   uint32
	FirstPacket uint32 // random, so that a packet of an earlier connection does not fit
	LID         uint16
	GID         netip.Addr
	Global      bool // packets need a global route header, and so go by GID
	Partitions  partitions
	MTU         int
	MaxRead     uint32 // bytes in one read
	MaxReads    int    // reads that it can start, and serve, at once
	Sizes       sizes
	Inbox       provider.Source
}

var errBadHandshake = errors.New("the peer's verbs handshake is malformed; do all ranks run the same pmr?")

func newHandshake(p port, g gid) handshake {
	return handshake{
		LID: p.lid, GID: g.address, Global: p.needsGRH || g.fabric.kind != infiniBand, MTU: p.mtu, MaxRead: p.maxRead,
		Partitions: p.partitions,
	}
}

// meet parses the peer's handshake, and lowers its limits to those that both ends can keep.
func (mine handshake) meet(text []byte) (handshake, error) {
	var h handshake
	if json.Unmarshal(text, &h) != nil || !h.GID.Is6() || !h.Sizes.valid() || h.MaxRead == 0 || h.MaxReads < 1 ||
		h.MTU < 256 || bits.OnesCount(uint(h.MTU)) != 1 || len(h.Partitions) > maxPartitions {
		return handshake{}, errBadHandshake
	}
	h.Global = h.Global || mine.Global
	h.MTU, h.MaxRead, h.MaxReads = min(h.MTU, mine.MTU), min(h.MaxRead, mine.MaxRead), min(h.MaxReads, mine.MaxReads)
	if mine.Sizes.Ring < h.Sizes.Ring {
		h.Sizes = mine.Sizes
	}
	return h, nil
}
