//go:build verbs

package verbs

/*
#cgo noescape pmr_verbs_post
#cgo nocallback pmr_verbs_post
#cgo noescape pmr_verbs_poll
#cgo nocallback pmr_verbs_poll
#include "shim.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"math/bits"

	"golang.org/x/sys/unix"
)

const (
	// A packet is sent again after 4.096 µs << ackTimeout, about 1 s. Soft-RoCE takes 7
	// retries, the most, for no limit.
	ackTimeout = 18
	retries    = 6
	hopLimit   = 64
)

// No call tells how much a device can send inline, so these are tried in turn. With its headers
// the first fills a request of 256 bytes on mlx5.
var inlineSizes = [...]C.uint32_t{220, 96, 32, 0}

// connection is the queuePair of a real device.
type connection struct {
	channel   *C.struct_ibv_comp_channel
	cq        *C.struct_ibv_cq
	qp        *C.struct_ibv_qp
	maxInline uint64

	requests    [maxRequests]C.pmr_verbs_request
	polled      [maxCompletions]C.pmr_verbs_completion
	completions [maxCompletions]completion
}

// open creates the queues. close follows, even after an error.
func (c *connection) open(d *domain, s sizes) error {
	channel, err := C.pmr_ibv_create_comp_channel(d.handle.context)
	if c.channel, err = made(channel, err); err != nil {
		return err
	}
	if err := unix.SetNonblock(c.events(), true); err != nil {
		return err
	}
	cq, err := C.pmr_ibv_create_cq(d.handle.context, C.int(s.Slots+s.Sends), nil, channel, 0)
	if c.cq, err = made(cq, err); err != nil {
		return err
	}
	for _, inline := range inlineSizes {
		wanted := C.struct_ibv_qp_init_attr{send_cq: cq, recv_cq: cq, qp_type: C.IBV_QPT_RC, cap: C.struct_ibv_qp_cap{
			max_send_wr: C.uint32_t(s.Sends), max_recv_wr: C.uint32_t(s.Slots),
			max_send_sge: 1, max_recv_sge: 1, max_inline_data: inline,
		}}
		qp, errno := C.pmr_ibv_create_qp(d.handle, &wanted)
		if c.qp, err = made(qp, errno); err == nil {
			c.maxInline = uint64(wanted.cap.max_inline_data)
			break
		}
	}
	return err
}

// start puts the queue pair on a port and in a partition, and posts all receives.
func (c *connection) start(portNumber, partitionIndex, slots int) error {
	err := c.modify(C.IBV_QP_PKEY_INDEX|C.IBV_QP_PORT|C.IBV_QP_ACCESS_FLAGS, C.struct_ibv_qp_attr{
		qp_state: C.IBV_QPS_INIT, port_num: C.uint8_t(portNumber), pkey_index: C.uint16_t(partitionIndex),
		qp_access_flags: C.IBV_ACCESS_REMOTE_WRITE | C.IBV_ACCESS_REMOTE_READ,
	})
	if err != nil {
		return err
	}
	return c.expect(slots)
}

// connect makes the queue pair ready to receive from the peer, and then to send.
func (c *connection) connect(portNumber, gidIndex int, firstPacket uint32, peer handshake) error {
	address := C.struct_ibv_ah_attr{port_num: C.uint8_t(portNumber), dlid: C.uint16_t(peer.LID)}
	if peer.Global {
		address.is_global = 1
		address.grh = C.struct_ibv_global_route{dgid: peer.GID.As16(), sgid_index: C.uint8_t(gidIndex), hop_limit: hopLimit}
	}
	// On RoCE the kernel looks the peer's Ethernet address up here, and gives up after 1 s: one lost ARP packet.
	var err error = unix.ETIMEDOUT
	for try := 0; try <= retries && errors.Is(err, unix.ETIMEDOUT); try++ {
		err = c.modify(C.IBV_QP_AV|C.IBV_QP_PATH_MTU|C.IBV_QP_DEST_QPN|C.IBV_QP_RQ_PSN|C.IBV_QP_MAX_DEST_RD_ATOMIC|C.IBV_QP_MIN_RNR_TIMER,
			C.struct_ibv_qp_attr{
				qp_state: C.IBV_QPS_RTR, ah_attr: address, path_mtu: uint32(bits.TrailingZeros(uint(peer.MTU / 128))),
				dest_qp_num: C.uint32_t(peer.QueuePair), rq_psn: C.uint32_t(peer.FirstPacket),
				max_dest_rd_atomic: C.uint8_t(peer.MaxReads), min_rnr_timer: 12,
			})
	}
	if err != nil {
		return err
	}
	return c.modify(C.IBV_QP_SQ_PSN|C.IBV_QP_MAX_QP_RD_ATOMIC|C.IBV_QP_RETRY_CNT|C.IBV_QP_RNR_RETRY|C.IBV_QP_TIMEOUT,
		C.struct_ibv_qp_attr{
			qp_state: C.IBV_QPS_RTS, sq_psn: C.uint32_t(firstPacket), max_rd_atomic: C.uint8_t(peer.MaxReads),
			retry_cnt: retries, rnr_retry: retries, timeout: ackTimeout,
		})
}

func (c *connection) modify(mask C.int, values C.struct_ibv_qp_attr) error {
	return outcome(C.pmr_ibv_modify_qp(c.qp, &values, mask|C.IBV_QP_STATE))
}

func (c *connection) number() uint32 { return uint32(c.qp.qp_num) }

// events returns the descriptor that turns readable at the first completion after arm.
func (c *connection) events() int { return int(c.channel.fd) }

func (c *connection) arm() bool { return C.pmr_verbs_arm(c.cq) == 0 }

var opcodes = [...]C.uint32_t{
	notifyingWrite: C.IBV_WR_RDMA_WRITE_WITH_IMM, silentWrite: C.IBV_WR_RDMA_WRITE, remoteRead: C.IBV_WR_RDMA_READ,
}

func (c *connection) post(requests []request) error {
	for i := range requests {
		r, out := &requests[i], &c.requests[i]
		*out = C.pmr_verbs_request{
			id: C.uint64_t(r.id), opcode: opcodes[r.operation], immediate: C.uint32_t(r.immediate),
			local:  C.struct_ibv_sge{addr: C.uint64_t(r.local), length: C.uint32_t(r.bytes), lkey: C.uint32_t(r.localKey)},
			remote: C.uint64_t(r.remote), remote_key: C.uint32_t(r.remoteKey),
		}
		if r.inline {
			out.flags |= C.IBV_SEND_INLINE
		}
		if r.signalled {
			out.flags |= C.IBV_SEND_SIGNALED
		}
	}
	return refusal(C.pmr_verbs_post(c.qp, &c.requests[0], C.int(len(requests))))
}

func (c *connection) expect(writes int) error {
	return refusal(C.pmr_verbs_expect(c.qp, arrival, C.int(writes)))
}

// refusal words a failure to post. Some drivers refuse once the queue pair has failed, and the
// completion that says why is still to come.
func refusal(result C.int) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("%w (posting: %w)", errFlushed, outcome(result))
}

var errPoll = errors.New("cannot poll the verbs device; see dmesg")

func (c *connection) poll() ([]completion, error) {
	count := C.pmr_verbs_poll(c.cq, &c.polled[0], maxCompletions)
	if count < 0 {
		return nil, errPoll
	}
	for i, p := range c.polled[:count] {
		c.completions[i] = completion{uint64(p.id), uint32(p.bytes), uint32(p.immediate), failureOf(p)}
	}
	return c.completions[:count], nil
}

func failureOf(c C.pmr_verbs_completion) error {
	switch c.status {
	case C.IBV_WC_SUCCESS:
		return nil
	case C.IBV_WC_WR_FLUSH_ERR:
		return errFlushed
	case C.IBV_WC_RETRY_EXC_ERR:
		return errUnanswered
	case C.IBV_WC_REM_ACCESS_ERR:
		return errRefused
	}
	return fmt.Errorf("the verbs connection failed: %s (vendor code %#x); see dmesg on both hosts, %s",
		C.GoString(C.pmr_ibv_wc_status_str(uint32(c.status))), c.vendor_error, orTCP)
}

// close returns once the device has stopped using the queue pair, and the memory of its requests.
func (c *connection) close() {
	if c.qp != nil {
		C.pmr_ibv_destroy_qp(c.qp)
	}
	if c.cq != nil {
		C.pmr_ibv_destroy_cq(c.cq)
	}
	if c.channel != nil {
		C.pmr_ibv_destroy_comp_channel(c.channel)
	}
	c.qp, c.cq, c.channel = nil, nil, nil
}
