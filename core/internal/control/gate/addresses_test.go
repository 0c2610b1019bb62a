package gate

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func localsOf(lines ...string) (locals []Local) {
	for _, line := range lines {
		name, prefix, _ := strings.Cut(line, " ")
		locals = append(locals, Local{name, netip.MustParsePrefix(prefix), name == "lo"})
	}
	return locals
}

var host = localsOf("lo 127.0.0.1/8", "lo ::1/128", "eth0 10.0.0.5/24", "eth0 10.0.1.5/24", "eth0 fd00::5/64",
	"ib0 10.9.0.5/16", "usb0 169.254.3.1/16")

func TestChoosingAddresses(t *testing.T) {
	for _, c := range []struct {
		locals  []Local
		setting string
		remote  bool
		want    string
	}{
		{host, "", false, "lo 127.0.0.1/8, lo ::1/128"},
		{host, "", true, "eth0 10.0.0.5/24, eth0 fd00::5/64, ib0 10.9.0.5/16, eth0 10.0.1.5/24"},
		{host, "ib0", false, "ib0 10.9.0.5/16"},
		{host, " ib0 , fd00::/8,10.9.1.1/16,", true, "ib0 10.9.0.5/16, eth0 fd00::5/64"},
		{host, "10.0.1.5,usb0", true, "eth0 10.0.1.5/24, usb0 169.254.3.1/16"},
		{host[:2], "", true, "lo 127.0.0.1/8, lo ::1/128"},
	} {
		if chosen, err := Choose(c.locals, c.setting, c.remote); err != nil || describe(chosen) != c.want {
			t.Errorf("%q, remote %v: %s (%v)", c.setting, c.remote, describe(chosen), err)
		}
	}
}

func TestWhatMatchesNothingIsAnErrorThatListsTheHost(t *testing.T) {
	for _, item := range []string{"eth1", "10.7.0.0/16", "10.0.0.0/33", "eth0 ib0"} {
		_, err := Choose(host, "eth0,"+item, true)
		if err == nil || !strings.Contains(err.Error(), item) || !strings.Contains(err.Error(), describe(host)) {
			t.Errorf("%s: %v", item, err)
		}
	}
	if _, err := Choose(nil, "", false); err == nil {
		t.Error("a host without addresses can listen")
	}
}

func TestTheLikeliestAddressIsDialledFirst(t *testing.T) {
	var addresses []netip.AddrPort
	for _, address := range []string{"10.0.0.5:1", "10.8.0.6:1", "10.9.0.6:1", "10.7.0.6:1"} {
		addresses = append(addresses, netip.MustParseAddrPort(address))
	}
	d := Dialer{locals: host}
	d.Remember(addresses[3].Addr())
	if got := fmt.Sprint(d.order(addresses)); got != "[10.7.0.6:1 10.9.0.6:1 10.8.0.6:1 10.0.0.5:1]" {
		t.Fatal(got)
	}
}
