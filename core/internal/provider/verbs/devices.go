//go:build verbs

package verbs

// #include "shim.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"pmr/core/internal/settings"
)

// Some drivers report more for a message than their length fields hold.
const longestRead = 1 << 30

// device is an open adapter.
type device struct {
	context  *C.struct_ibv_context
	maxReads int
}

// adapters are the ports that this process may use, with their devices.
type adapters struct {
	ports       []port
	devices     map[string]device
	ringOnly    bool
	forkWarning string
}

func openAdapters(s settings.Settings) (*adapters, error) {
	if err := load(); err != nil {
		return nil, unavailable(s, err)
	}
	var count C.int
	first, err := C.pmr_ibv_get_device_list(&count)
	if first == nil && errors.Is(err, unix.ENOSYS) { // the kernel has no RDMA support loaded
		return nil, noPort(nil, s)
	} else if first == nil {
		return nil, fmt.Errorf("cannot list the RDMA devices: %w; see what ibv_devinfo says", err)
	}
	defer C.pmr_ibv_free_device_list(first)
	if count == 0 {
		return nil, noPort(nil, s)
	}

	a := &adapters{devices: map[string]device{}}
	a.ringOnly, a.forkWarning = prepareForFork()
	var found []port
	subnets := hostSubnets()
	for _, listed := range unsafe.Slice(first, count) {
		name := C.GoString(C.pmr_ibv_get_device_name(listed))
		ports, err := a.open(name, listed, subnets)
		if err != nil {
			ports = []port{{device: name, problem: err.Error()}}
		}
		found = append(found, ports...)
	}
	slices.SortStableFunc(found, func(a, b port) int { return strings.Compare(a.device, b.device) })
	a.ports, err = selectPorts(found, s)
	a.keep(len(a.ports))
	return a, err
}

func (a *adapters) open(name string, listed *C.struct_ibv_device, subnets []netip.Prefix) ([]port, error) {
	if listed.transport_type != C.IBV_TRANSPORT_IB {
		return nil, errors.New("neither InfiniBand nor RoCE; try PMR_PROVIDER=ofi")
	}
	context, err := C.pmr_ibv_open_device(listed)
	if _, err = made(context, err); err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	}
	var limits C.struct_ibv_device_attr
	err = outcome(C.pmr_ibv_query_device(context, &limits))
	a.devices[name] = device{context, int(min(limits.max_qp_rd_atom, limits.max_qp_init_rd_atom, maxRequests))}
	if err != nil {
		return nil, fmt.Errorf("cannot be queried: %w", err)
	} else if a.devices[name].maxReads < 1 {
		return nil, errors.New("has no reliable connections with reads; try PMR_PROVIDER=ofi")
	}

	ports, entries := make([]port, limits.phys_port_cnt), 0
	for i := range ports {
		var state C.struct_ibv_port_attr
		err := outcome(C.pmr_ibv_query_port(context, C.uint8_t(i+1), &state))
		ports[i] = port{
			device: name, number: i + 1, lid: uint16(state.lid), needsGRH: state.flags&C.IBV_QPF_GRH_REQUIRED != 0,
			mtu: 128 << state.active_mtu, maxRead: min(uint32(state.max_msg_sz), longestRead),
		}
		if err != nil || state.state != C.IBV_PORT_ACTIVE {
			ports[i].problem = "not active"
		} else if state.link_layer != C.IBV_LINK_LAYER_ETHERNET {
			ports[i].partitions = readPartitions(context, i+1, int(state.pkey_tbl_len))
		}
		entries += int(state.gid_tbl_len)
	}
	return ports, addGIDs(context, ports, entries, subnets)
}

func readPartitions(context *C.struct_ibv_context, portNumber, entries int) (keys partitions) {
	for index := range min(entries, maxPartitions) {
		var key C.__be16
		if C.pmr_ibv_query_pkey(context, C.uint8_t(portNumber), C.int(index), &key) != 0 {
			break
		}
		keys = append(keys, binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, uint16(key))))
	}
	return keys
}

func addGIDs(context *C.struct_ibv_context, ports []port, entries int, subnets []netip.Prefix) error {
	table := make([]C.struct_ibv_gid_entry, max(entries, 1))
	count := C.pmr__ibv_query_gid_table(context, &table[0], C.size_t(len(table)), 0, C.sizeof_struct_ibv_gid_entry)
	if count < 0 {
		return fmt.Errorf("cannot list its GIDs: %w", outcome(C.int(count)))
	}
	types := map[C.uint32_t]gidType{
		C.IBV_GID_TYPE_IB: infiniBandGID, C.IBV_GID_TYPE_ROCE_V1: roceV1GID, C.IBV_GID_TYPE_ROCE_V2: roceV2GID,
	}
	for _, entry := range table[:count] {
		if p := &ports[entry.port_num-1]; entry.gid_index <= math.MaxUint8 { // an address holds no larger one
			p.gids = append(p.gids, newGID(int(entry.gid_index), entry.gid, types[entry.gid_type], subnets))
		}
	}
	return nil
}

// hostSubnets returns the addresses of the host's interfaces, with their prefix lengths.
func hostSubnets() []netip.Prefix {
	addresses, _ := net.InterfaceAddrs() // without them, any two RoCE ports count as routed
	var subnets []netip.Prefix
	for _, address := range addresses {
		if subnet, err := netip.ParsePrefix(address.String()); err == nil {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

// keep drops all but the first ports, and closes the devices that have none left.
func (a *adapters) keep(ports int) {
	a.ports = a.ports[:ports]
	for name, d := range a.devices {
		if !slices.ContainsFunc(a.ports, func(p port) bool { return p.device == name }) {
			C.pmr_ibv_close_device(d.context)
			delete(a.devices, name)
		}
	}
}
