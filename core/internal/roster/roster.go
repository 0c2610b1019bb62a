// Package roster reads what the ranks tell each other as a communicator is made.
//
// It stays in the tables that were gathered, which the ranks of a host may share. Only a peer that
// is talked to gets decoded, so a rank of a large job needs little time and little memory of its own.
package roster

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"pmr/core/internal/boot/table"
	"pmr/core/internal/control"
	"pmr/core/internal/fault"
)

// Card is what each rank tells all others first.
type Card struct {
	Address   control.Address
	HostName  string
	CPUs      unix.CPUSet
	Context   uint64   // rank 0's counts
	Providers []string // that its settings allow
	Topology  string   // its file's digest
	WorldRank int      // among all the ranks that were started with it
}

// The fields of a card. The version comes first in every release.
const (
	cardVersion = iota
	cardHost
	cardProviders
	cardTopology
	cardHostName
	cardCPUs
	cardContext
	cardSocket
	cardSecret
	cardWorldRank
	cardFields
)

const (
	contextBytes = 8
	rankBytes    = 4
	cpuBytes     = 1024 / 8 // as in a unix.CPUSet
	separator    = ", "
)

var version = []byte(strconv.Itoa(control.Version))

// Encode returns the card as a blob.
func (c *Card) Encode() []byte {
	var cpus [cpuBytes]byte
	for cpu := range 8 * cpuBytes {
		if c.CPUs.IsSet(cpu) {
			cpus[cpu/8] |= 1 << (cpu % 8)
		}
	}
	return join(version, []byte(c.Address.Host), []byte(strings.Join(c.Providers, separator)), []byte(c.Topology),
		[]byte(c.HostName), bytes.TrimRight(cpus[:], "\x00"), binary.LittleEndian.AppendUint64(nil, c.Context),
		[]byte(c.Address.Socket), []byte(c.Address.Secret), binary.LittleEndian.AppendUint32(nil, uint32(c.WorldRank)))
}

// Roster is every rank's card, as one rank sees them. Any goroutine may read it, until Close.
type Roster struct {
	cards *table.Table
	rank  int
	host  []byte

	searches atomic.Int64
	indexed  sync.Once
	bySocket map[uint64]int32 // by a hash of the name
}

// Read takes over the gathered cards, and fails unless the ranks can work together.
func Read(cards *table.Table, rank int) (*Roster, error) {
	r := &Roster{cards: cards, rank: rank}
	if err := r.check(); err != nil {
		cards.Close()
		return nil, err
	}
	r.host = r.field(rank, cardHost)
	return r, nil
}

func (r *Roster) check() error {
	topology := r.field(r.rank, cardTopology)
	for rank := range r.cards.Len() {
		card := fields(r.cards.Blob(rank))
		if !bytes.Equal(card.at(cardVersion), version) || !card.hasExactly(cardFields) ||
			len(card.at(cardCPUs)) > cpuBytes || len(card.at(cardContext)) != contextBytes || len(card.at(cardWorldRank)) != rankBytes {
			return errVersion(rank)
		}
		if !bytes.Equal(card.at(cardTopology), topology) {
			return fault.New(fault.Setting, "rank %d on %s has another topology than this rank; give all ranks the same PMR_TOPOLOGY",
				rank, r.HostName(rank))
		}
	}
	return nil
}

func errVersion(rank int) error {
	return fault.New(fault.Launch, "rank %d speaks another version of pmr's protocol; run one version of pmr on all ranks", rank)
}

func (r *Roster) field(rank, index int) []byte { return fields(r.cards.Blob(rank)).at(index) }

// Close releases the cards. What was returned before stays valid.
func (r *Roster) Close() { r.cards.Close() }

// Context returns the number that rank 0 drew for the communicator.
func (r *Roster) Context() uint64 { return binary.LittleEndian.Uint64(r.field(0, cardContext)) }

// Address returns how a rank's control plane is reached.
func (r *Roster) Address(rank int) control.Address {
	return control.Address{
		Host: string(r.field(rank, cardHost)), Socket: string(r.field(rank, cardSocket)), Secret: string(r.field(rank, cardSecret)),
	}
}

const searchesBeforeIndex = 16

var seed = maphash.MakeSeed()

// Find returns the rank whose control plane has this socket. Only a rank that asks often gets an index.
func (r *Roster) Find(socket string) (rank int, found bool) {
	if r.searches.Add(1) <= searchesBeforeIndex {
		for rank := range r.cards.Len() {
			if string(r.field(rank, cardSocket)) == socket {
				return rank, true
			}
		}
		return 0, false
	}
	r.indexed.Do(func() {
		r.bySocket = make(map[uint64]int32, r.cards.Len())
		for rank := range r.cards.Len() {
			r.bySocket[maphash.Bytes(seed, r.field(rank, cardSocket))] = int32(rank)
		}
	})
	at, found := r.bySocket[maphash.String(seed, socket)]
	return int(at), found && string(r.field(int(at), cardSocket)) == socket
}

// HostName returns the name of a rank's host.
func (r *Roster) HostName(rank int) string { return string(r.field(rank, cardHostName)) }

// WorldRank returns a rank's number among all that were started with it.
func (r *Roster) WorldRank(rank int) int {
	return int(binary.LittleEndian.Uint32(r.field(rank, cardWorldRank)))
}

// Near reports whether a rank can share memory with this one.
func (r *Roster) Near(rank int) bool { return bytes.Equal(r.field(rank, cardHost), r.host) }

// Providers lists those that a rank's settings allow, for a message.
func (r *Roster) Providers(rank int) string { return string(r.field(rank, cardProviders)) }

// Allows reports whether a rank's settings allow a provider.
func (r *Roster) Allows(rank int, provider string) bool {
	for name := range bytes.SplitSeq(r.field(rank, cardProviders), []byte(separator)) {
		if string(name) == provider {
			return true
		}
	}
	return false
}

// Allowing counts the ranks that allow a provider.
func (r *Roster) Allowing(provider string) (count int) {
	for rank := range r.cards.Len() {
		if r.Allows(rank, provider) {
			count++
		}
	}
	return count
}

// Hosts groups the ranks by host. Both the hosts and their ranks come in rank order.
func (r *Roster) Hosts() (hosts [][]int) {
	indexes := map[string]int{}
	hostOf := make([]int32, r.cards.Len())
	var counts []int
	for rank := range hostOf {
		host := r.field(rank, cardHost)
		index, seen := indexes[string(host)]
		if !seen {
			index, indexes[string(host)] = len(counts), len(counts)
			counts = append(counts, 0)
		}
		hostOf[rank] = int32(index)
		counts[index]++
	}
	for _, count := range counts {
		hosts = append(hosts, make([]int, 0, count))
	}
	for rank, index := range hostOf {
		hosts[index] = append(hosts[index], rank)
	}
	return hosts
}

// Crowded reports whether the ranks that may run on this rank's cores outnumber their cores.
// A rank with an empty set counts as having a core of its own.
func (r *Roster) Crowded() bool {
	var all [cpuBytes]byte
	rivals, mine := 0, r.field(r.rank, cardCPUs)
	kernel := fmt.Append(nil, r.Address(r.rank).Kernel(), control.KernelEnd)
	for rank := range r.cards.Len() {
		if !bytes.HasPrefix(r.field(rank, cardHost), kernel) {
			continue
		}
		if theirs := r.field(rank, cardCPUs); overlap(mine, theirs) {
			rivals++
			for i, cpus := range theirs {
				all[i] |= cpus
			}
		}
	}
	cores := 0
	for _, cpus := range all {
		cores += bits.OnesCount8(cpus)
	}
	return rivals > cores
}

func overlap(a, b []byte) bool {
	for i := range min(len(a), len(b)) {
		if a[i]&b[i] != 0 {
			return true
		}
	}
	return false
}
