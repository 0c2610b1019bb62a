package control

import (
	"encoding/json"
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	// Version is that of every protocol between ranks. A connection that speaks another is dropped.
	Version = 2

	maxMessageBytes = 16 << 10

	helloTopic = "hello"
	byeTopic   = "bye"

	// NoFile stands for the descriptor of a message that carries none.
	NoFile = -1
)

type envelope struct {
	Topic string
	Body  json.RawMessage
}

// hello opens every socket. Nothing else is read from one until it has shown the listener's secret.
type hello struct {
	Version int
	Secret  string
	From    Address
}

// packet is an encoded message, and a descriptor that the packet owns.
type packet struct {
	data []byte
	fd   int
}

func (p packet) discard() {
	if p.fd != NoFile {
		_ = unix.Close(p.fd)
	}
}

// Encode returns a message as it travels, and as Inject takes it.
func Encode(topic string, body any) []byte {
	raw, err := json.Marshal(body)
	if err == nil {
		raw, err = json.Marshal(envelope{topic, raw})
	}
	if err != nil {
		panic(fmt.Sprintf("pmr: cannot encode a %s message: %v", topic, err)) // our own types always encode
	}
	return raw
}

func (p packet) write(socket int) error {
	var rights []byte
	if p.fd != NoFile {
		rights = unix.UnixRights(p.fd)
	}
	return unix.Sendmsg(socket, p.data, rights, nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// readPacket gives empty data at the end of the stream.
func readPacket(socket int, buffer []byte) (packet, error) {
	rights := make([]byte, unix.CmsgLen(4))
	n, rightsBytes, _, _, err := unix.Recvmsg(socket, buffer, rights, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return packet{fd: NoFile}, err
	}
	p := packet{buffer[:n], NoFile}
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsBytes]); len(messages) > 0 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) > 0 {
			p.fd = fds[0]
		}
	}
	return p, nil
}

// Handle calls handler for each message on a topic, in the order in which a peer sent them.
// It runs on the control goroutine, and the descriptor is closed when it returns. That is NoFile
// also if this process had no room for it.
// Register handlers before Start.
func Handle[T any](n *Node, topic string, handler func(from *Peer, body T, fd int)) {
	n.handlers[topic] = func(from *Peer, raw json.RawMessage, fd int) {
		var body T
		if json.Unmarshal(raw, &body) == nil {
			handler(from, body, fd)
		}
	}
}
