package verbs

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"pmr/core/internal/fault"
	"pmr/core/internal/provider"
	"pmr/core/internal/settings"
	"pmr/core/internal/topology"
)

var unset = settings.Defaults()

func ibPort(device string, number int, address string) port {
	return port{device: device, number: number, lid: 7, mtu: 4096, maxRead: 1 << 30,
		gids: []gid{newGID(0, netip.MustParseAddr(address).As16(), infiniBandGID, nil)}}
}

// rocePort has the table of an mlx5: each address once for RoCE v1 and once for v2.
func rocePort(device string, addresses ...string) port {
	p := port{device: device, number: 1, mtu: 1024, maxRead: 1 << 30}
	for _, text := range append([]string{"fe80::1/64"}, addresses...) {
		address := netip.MustParsePrefix(text)
		for _, version := range []gidType{roceV1GID, roceV2GID} {
			p.gids = append(p.gids, newGID(len(p.gids), address.Addr().As16(), version, []netip.Prefix{address}))
		}
	}
	return p
}

type testHost struct {
	ports    []port
	site     topology.Site
	settings *settings.Settings
}

func on(ports ...port) testHost { return testHost{ports: ports, settings: &unset} }

func (h testHost) offer(t *testing.T) ([]port, offer) {
	ports, err := selectPorts(h.ports, *h.settings)
	if err != nil {
		t.Fatal(err)
	}
	_, text := newOffer(ports, h.site)
	parsed, err := parseOffer(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return ports, parsed
}

// picks returns the port and GID that h uses towards peer, or the error.
func (h testHost) picks(t *testing.T, peer testHost) string {
	ports, mine := h.offer(t)
	_, theirs := peer.offer(t)
	r, err := mine.routeTo(theirs)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s GID %d%s", ports[r.port].name(), ports[r.port].gids[r.gid].index, r.warning)
}

func TestBothEndsPickMatchingAddresses(t *testing.T) {
	switched := func(h testHost, name string, switches map[string]string) testHost {
		h.site = topology.Site{Host: name, Switches: switches}
		return h
	}
	gid2 := on(rocePort("a", "10.0.0.1/24"))
	gid2.settings = &settings.Settings{VerbsGID: 2}
	for name, c := range map[string]struct {
		a, b           testHost
		picksA, picksB string
	}{
		"InfiniBand": {on(ibPort("a", 1, "fe80::1")), on(ibPort("b", 2, "fe80::2")), "a:1 GID 0", "b:2 GID 0"},
		"the port in the peer's InfiniBand subnet": {
			on(ibPort("a", 1, "fec0:0:0:1::1"), ibPort("a", 2, "fec0:0:0:2::1")), on(ibPort("b", 1, "fec0:0:0:2::2")),
			"a:2 GID 0", "b:1 GID 0"},
		"InfiniBand before RoCE": {
			on(rocePort("a", "10.0.0.1/24"), ibPort("c", 1, "fe80::1")), on(rocePort("b", "10.0.0.2/24"), ibPort("d", 1, "fe80::2")),
			"c:1 GID 0", "d:1 GID 0"},
		"routable RoCE v2": {
			on(rocePort("a", "fd00::1/64", "10.0.0.1/24")), on(rocePort("b", "10.0.7.2/24", "fd00::2/64")), "a:1 GID 5", "b:1 GID 3"},
		"the family that both have": {
			on(rocePort("a", "10.0.0.1/24", "fd00::1/64")), on(rocePort("b", "fd00::2/64")), "a:1 GID 5", "b:1 GID 3"},
		"link-local as the last of v2": {on(rocePort("a", "10.0.0.1/24")), on(rocePort("b")), "a:1 GID 1", "b:1 GID 1"},
		"ports in one IP subnet": {
			on(rocePort("a", "10.0.1.1/24"), rocePort("c", "10.0.2.1/24")), on(rocePort("b", "10.0.2.2/24")), "c:1 GID 3", "b:1 GID 3"},
		"RoCE v1 if one end is set to it": {gid2, on(rocePort("b", "10.0.0.2/24")), "a:1 GID 2", "b:1 GID 2"},
		"a shared switch before a shared subnet": {
			switched(on(rocePort("a", "10.0.1.1/24"), rocePort("c", "10.0.2.1/24")), "x", map[string]string{"a:1": "s1", "c:1": "s2"}),
			switched(on(rocePort("b", "10.0.2.2/24")), "y", map[string]string{"b:1": "s1"}), "a:1 GID 3", "b:1 GID 3"},
		"dual ports in a ring of blocks": {
			switched(on(ibPort("a", 1, "fe80::1"), ibPort("a", 2, "fe80::2")), "x", map[string]string{"a:1": "s1", "a:2": "s2"}),
			switched(on(ibPort("a", 1, "fe80::3"), ibPort("a", 2, "fe80::4")), "y", map[string]string{"a:1": "s2", "a:2": "s3"}),
			"a:2 GID 0", "a:1 GID 0"},
	} {
		if a, b := c.a.picks(t, c.b), c.b.picks(t, c.a); a != c.picksA || b != c.picksB {
			t.Errorf("%s: the ends pick %q and %q", name, a, b)
		}
	}
}

func TestPortsOnDifferentFabricsDoNotReach(t *testing.T) {
	ib := on(ibPort("a", 1, "fe80::1"))
	for has, peer := range map[string]testHost{
		"InfiniBand fec0::/64": on(ibPort("b", 1, "fec0::1")), "RoCE v2 IPv4 10.0.0.0/24": on(rocePort("b", "10.0.0.1/24")),
	} {
		if got := ib.picks(t, peer); !strings.Contains(got, "this rank has InfiniBand fe80::/64, and the peer has "+has) {
			t.Error(got)
		}
		if got := peer.picks(t, ib); !strings.Contains(got, "share no fabric") {
			t.Error(got)
		}
	}
}

func TestSettingsNarrowThePortsOrListThem(t *testing.T) {
	down := ibPort("mlx4_0", 1, "fe80::1")
	down.problem = "not active"
	found := []port{{device: "cxgb4_0", problem: "iWARP"}, down, ibPort("mlx4_0", 2, "fe80::2"), rocePort("mlx5_0", "10.0.0.1/24")}
	for _, c := range []struct {
		settings settings.Settings
		want     string
	}{
		{unset, "mlx4_0:2@4096 mlx5_0:1@1024 "},
		{settings.Settings{VerbsGID: -1, VerbsDevice: "other, mlx5_0"}, "mlx5_0:1@1024 "},
		{settings.Settings{VerbsGID: -1, VerbsDevice: "mlx4_0:2"}, "mlx4_0:2@4096 "},
		{settings.Settings{VerbsGID: -1, VerbsDevice: "mlx4_0/2"}, "mlx4_0:2@4096 "},
		{settings.Settings{VerbsGID: -1, VerbsPort: 2}, "mlx4_0:2@4096 "},
		{settings.Settings{VerbsGID: 3}, "mlx5_0:1@1024 "},
		{settings.Settings{VerbsGID: -1, VerbsMTU: 2048}, "mlx4_0:2@2048 "},
		{settings.Settings{VerbsGID: -1, VerbsDevice: "cxgb4_0"}, `PMR_VERBS_DEVICE="cxgb4_0"`},
		{settings.Settings{VerbsGID: -1, VerbsDevice: "mlx4_0", VerbsPort: 1}, `PMR_VERBS_DEVICE="mlx4_0" and PMR_VERBS_PORT=1`},
		{settings.Settings{VerbsGID: 9}, "PMR_VERBS_GID=9"},
		{settings.Settings{VerbsGID: 3, VerbsMTU: 4096}, "PMR_VERBS_GID=3 and PMR_VERBS_MTU=4096"},
	} {
		ports, err := selectPorts(found, c.settings)
		got := ""
		for _, p := range ports {
			got += fmt.Sprintf("%s@%d ", p.name(), p.mtu)
		}
		if err == nil && got == c.want {
			continue
		}
		for _, part := range []string{c.want, "cxgb4_0 (iWARP), mlx4_0:1 (not active), mlx4_0:2 (MTU 4096, GID 0: InfiniBand fe80::2)",
			"GID 3: RoCE v2 IPv4 10.0.0.1"} {
			if fault.Of(err) != fault.Setting || !strings.Contains(err.Error(), part) {
				t.Errorf("want %q, got %q and %v", part, got, err)
			}
		}
	}
}

func TestAnOfferHoldsAsManyPortsAsFit(t *testing.T) {
	var ib, roce []port
	for i := range 40 {
		ib = append(ib, ibPort(fmt.Sprint("mlx5_", i), 1, "fe80::1"))
		roce = append(roce, rocePort(fmt.Sprint("mlx5_", i), fmt.Sprintf("192.168.1%02d.100/24", i)))
	}
	for least, found := range map[int][]port{32: ib, 16: roce} {
		ports, _ := selectPorts(found, unset)
		made, text := newOffer(ports, topology.Site{Host: "node0001"})
		if len(text) > provider.MaxOffer || len(made.Fabrics) < least {
			t.Errorf("%d ports in %d bytes", len(made.Fabrics), len(text))
		}
	}
}

func testHandshake(p port, s sizes, reads int) (handshake, []byte) {
	h := newHandshake(p, p.gids[0])
	h.Sizes, h.MaxReads = s, reads
	text, _ := json.Marshal(h)
	return h, text
}

func TestHandshakesMeetAtTheSmallerLimits(t *testing.T) {
	small := ibPort("b", 1, "fe80::2")
	small.lid, small.mtu, small.maxRead = 9, 2048, 1<<20
	for _, small.needsGRH = range []bool{false, true} {
		a, fromA := testHandshake(ibPort("a", 1, "fe80::1"), smallest, 16)
		b, fromB := testHandshake(small, largest, 4)
		atA, errA := a.meet(fromB)
		atB, errB := b.meet(fromA)
		if errA != nil || errB != nil || atA.LID != 9 || atB.LID != 7 || atA.GID != netip.MustParseAddr("fe80::2") {
			t.Fatalf("%+v, %v; %+v, %v", atA, errA, atB, errB)
		}
		for _, h := range []handshake{atA, atB} {
			if h.MTU != 2048 || h.MaxRead != 1<<20 || h.MaxReads != 4 || h.Sizes != smallest || h.Global != small.needsGRH {
				t.Errorf("%+v", h)
			}
		}
	}
	if h, _ := testHandshake(rocePort("a"), smallest, 1); !h.Global {
		t.Error("RoCE without a global route")
	}
}

func TestBothEndsPickAPartitionInWhichTheyCanTalk(t *testing.T) {
	index := func(from, to partitions) (int, error) {
		mine, theirs := ibPort("a", 1, "fe80::1"), ibPort("b", 1, "fe80::2")
		mine.partitions, theirs.partitions = from, to
		own, _ := testHandshake(mine, smallest, 1)
		_, text := testHandshake(theirs, smallest, 1)
		peer, err := own.meet(text)
		if err != nil {
			t.Fatal(err)
		}
		return from.indexTowards(peer.Partitions)
	}
	for name, c := range map[string]struct {
		a, b     partitions
		atA, atB int
	}{
		"RoCE":                       {nil, nil, 0, 0},
		"the default one":            {partitions{0xffff, 0x8001}, partitions{0xffff, 0x8001}, 0, 0},
		"one full member is enough":  {partitions{0xffff, 0x8001}, partitions{0x7fff, 0x8001}, 0, 0},
		"limited in the default one": {partitions{0x7fff, 0x8000, 0x8012}, partitions{0x7fff, 0x8012, 0x8000}, 2, 1},
		"tables in another order":    {partitions{0x8002, 0x8001}, partitions{0x8001, 0x8002}, 1, 0},
		"both memberships":           {partitions{0x0005, 0x8005}, partitions{0x0005, 0x8005}, 1, 1},
	} {
		atA, errA := index(c.a, c.b)
		atB, errB := index(c.b, c.a)
		if errA != nil || errB != nil || atA != c.atA || atB != c.atB {
			t.Errorf("%s: the ends pick %d (%v) and %d (%v)", name, atA, errA, atB, errB)
		}
	}
	_, err := index(partitions{0x7fff, 0x8001, 0}, partitions{0x7fff, 0x8002, 0})
	if err == nil || !strings.Contains(err.Error(), "has [0x7fff 0x8001], and the peer's has [0x7fff 0x8002]") {
		t.Errorf("got %v", err)
	}
}

func TestARefusedRegistrationNamesItsCause(t *testing.T) {
	for want, err := range map[string]error{
		"for verbs: ulimit -l is 8 MiB, with 1.50 MiB in use; raise it, or set": lockLimit{8 << 20, 3 << 19}.explain("", unix.ENOMEM),
		"ulimit -l is 0 B; raise it":        lockLimit{}.explain("", unix.EPERM),
		"cannot allocate memory; see dmesg": lockLimit{bytes: unix.RLIM_INFINITY}.explain("", unix.ENOMEM),
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}

func FuzzOfferAndHandshake(f *testing.F) {
	ports, _ := selectPorts([]port{ibPort("a", 1, "fe80::1"), rocePort("b", "10.0.0.1/24")}, unset)
	myOffer, offerText := newOffer(ports, topology.Site{})
	myHandshake, handshakeText := testHandshake(ports[1], largest, 16)
	f.Add(offerText)
	f.Add(handshakeText)
	f.Fuzz(func(t *testing.T, text []byte) {
		if theirs, err := parseOffer(text); err == nil {
			if r, err := myOffer.routeTo(theirs); err == nil && (r.gid < 0 || r.gid >= len(ports[r.port].gids)) {
				t.Errorf("%+v", r)
			}
		}
		if h, err := myHandshake.meet(text); err == nil && (!h.Sizes.valid() || h.MTU > myHandshake.MTU || h.MaxReads > 16) {
			t.Errorf("%+v", h)
		}
	})
}
