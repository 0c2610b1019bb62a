package host

import (
	"sync"

	"pmr/core/launch/internal/message"
	"pmr/core/records"
)

// recordKeeper reads the ranks' spools. That happens here, since only this host is sure to have their programs.
type recordKeeper struct {
	spools []*records.Spool // by place, if the job has tools to collect from

	reading sync.Mutex
	reader  records.Reader
}

// offerSpool adds a spool to what a rank that is about to start inherits.
func (h *Host) offerSpool(environ []string, files []uintptr) ([]string, []uintptr, error) {
	if len(h.job.Tools) == 0 {
		return environ, files, nil
	}
	spool, err := records.NewSpool()
	if err != nil {
		return nil, nil, err
	}
	h.spools = append(h.spools, spool)
	files = append(files, placeAt(len(files), int(spool.Descriptor()))...)
	return append(environ, spool.Offer(len(files)-1, h.job.Tools)), files, nil
}

func (h *Host) endSpool(r *rank) {
	if r.place < len(h.spools) {
		h.spools[r.place].End()
	}
}

// collectMeanwhile answers Collect. Finding lines may take a while, so the host goes on with its work.
func (h *Host) collectMeanwhile(tools []string) {
	ranks := h.describeRanks()
	h.workers.Go(func() {
		found := h.readRecords(ranks, tools)
		h.post(func() {
			if !h.finishing {
				h.report(found)
			}
		})
	})
}

func (h *Host) collectLast() {
	if len(h.job.Tools) > 0 && !h.closing {
		h.report(h.readRecords(h.describeRanks(), h.job.Tools))
	}
}

func (h *Host) describeRanks() (ranks []records.Rank) {
	for _, r := range h.ranks {
		described := records.Rank{Number: r.number}
		if !r.exited {
			described.Ending = "was still running"
		} else if message.ExitCode(r.status) != 0 {
			described.Ending = message.DescribeExit(r.status)
		}
		ranks = append(ranks, described)
	}
	return ranks
}

func (h *Host) readRecords(ranks []records.Rank, tools []string) message.Records {
	h.reading.Lock()
	defer h.reading.Unlock()
	for place := range ranks {
		ranks[place].Records = h.reader.ReadSpool(h.spools[place], tools, ranks[place].Number, h.job.Size)
	}
	return message.Records{Ranks: ranks}
}

func (h *Host) closeSpools() {
	for _, spool := range h.spools {
		spool.Close()
	}
}
