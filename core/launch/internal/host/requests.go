package host

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot"
	"pmr/core/internal/boot/table"
	"pmr/core/internal/boot/wire"
	"pmr/core/launch/internal/message"
)

// handle acts on a request that follows the greeting.
func (h *Host) handle(m *member, request wire.Message) {
	r := m.rank
	switch {
	case r != nil && request.Kind == wire.Contribute && len(request.Data) <= boot.MaxBlob:
		if r.member == m {
			h.desk.Contribute(r.place, request.Data)
		}
	case r != nil && request.Kind == wire.Blame:
		h.blame(r, request.Numbers)
	case r != nil && request.Kind == wire.Abort && len(request.Numbers) == 1:
		h.report(message.Abort{Rank: r.number, Status: request.Numbers[0], Text: string(request.Data)})
	case r != nil && request.Kind == wire.Suspect && len(request.Numbers) == 1:
		h.suspect(m, request.Numbers[0], request.Data)
	case r != nil && request.Kind == wire.Answer && len(request.Numbers) == 1:
		m.takeAnswer(request.Numbers[0], request.Data)
	case r != nil && request.Kind == wire.Farewell:
		m.farewell = true
	case r != nil && request.Kind == wire.Exiting && len(request.Numbers) == 1:
		m.exiting, m.status = true, request.Numbers[0]&0xff
	default:
		m.close()
	}
}

// releaseAborter lets a rank exit, now that the coordinator has taken over its abort.
func (h *Host) releaseAborter(r *rank) {
	r.member.send(wire.Message{Kind: wire.Aborting}.Encode())
}

func (h *Host) blame(r *rank, numbers []int) {
	before := len(r.blames)
	for _, number := range numbers {
		if len(r.blames) < message.MaxNamed && number >= 0 && number < h.job.Size && number != r.number &&
			!slices.Contains(r.blames, number) {
			r.blames = append(r.blames, number)
		}
	}
	if len(r.blames) > before {
		h.report(message.Blames{Rank: r.number, Blamed: slices.Clone(r.blames)})
	}
}

func (h *Host) forgive(r *rank) {
	if r.blames != nil {
		r.blames = nil
		h.report(message.Blames{Rank: r.number})
	}
}

// members are the host's ranks as its desk sees them.
type members struct{ *Host }

func (h members) Connected(place int) bool { return h.ranks[place].member.connected() }

func (h members) TurnAway(place int, why wire.Kind, absent []int) {
	h.blame(h.ranks[place], absent)
	h.ranks[place].member.send(wire.Message{Kind: why, Numbers: absent}.Encode())
}

// Serve hands out one memfd. A rank that predates that gets a copy, as do all if there can be no
// memfd, under `ulimit -f` for one.
func (h members) Serve(places []int, packed []byte) {
	fd, shareErr := table.Share(packed)
	shared := wire.Message{Kind: wire.Shared}.Encode()
	copied := sync.OnceValue(func() []byte { return encodeCopy(packed, h.job.Size) })
	var sending sync.WaitGroup
	for _, place := range places {
		m := h.ranks[place].member
		if m.init == 0 {
			m.init = h.desk.Rounds()
			m.inform(h.obituaries[m.init])
		}
		mayShare := shareErr == nil && m.version >= wire.SharingVersion
		sending.Go(func() {
			if mayShare {
				if _, _, err := m.conn.WriteMsgUnix(shared, unix.UnixRights(fd), nil); err == nil || !m.connected() {
					return
				}
			}
			_, _ = m.conn.Write(copied())
		})
	}
	h.workers.Go(func() {
		if sending.Wait(); shareErr == nil {
			closeAll(fd)
		}
	})
}

func encodeCopy(packed []byte, size int) []byte {
	var blobs [][]byte // with none, the rank says that the answer is malformed
	if gathered, err := table.Open(packed, size); err == nil {
		for rank := range size {
			blobs = append(blobs, gathered.Blob(rank))
		}
	}
	return wire.Gather(blobs).Encode()
}
