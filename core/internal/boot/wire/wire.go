// Package wire is the protocol between a rank and its launcher, over a Unix stream socket.
//
// A rank opens with Hello and is answered with Welcome, Alone or Refused. After Welcome it may
// send Contribute, answered with Shared, Gathered, Ended or Left; Blame; Suspect; Abort, answered with
// Aborting; and last Farewell or Exiting. Died and Closed may come at any time, and so may Ask, which
// it answers with Answer.
package wire

import (
	"encoding/binary"
	"errors"
	"io"
)

// Kind says what a message means.
type Kind byte

// The kinds. Hello and Refused keep their form in every version, so that a mismatch can be told.
const (
	Hello      Kind = iota + 1 // Numbers: Version, the rank. Data: the job's secret
	Refused                    // Data: the reason
	Welcome                    // Numbers: the job's size; from ArbiterVersion on, then 1 if it survives deaths, or 0
	Alone                      // the process descends from a rank, and is a job of its own
	Contribute                 // Data: this rank's blob
	Gathered                   // Numbers: each blob's length. Data: the blobs, by rank
	Ended                      // Numbers: ranks that will never contribute
	Blame                      // Numbers: ranks that the sender saw fail
	Abort                      // Numbers: the exit status. Data: the message
	Aborting                   // the launcher has taken over the abort
	Left                       // Numbers: ranks that hung up after an earlier round of this connection
	Shared                     // it carries a descriptor for table.Map
	Farewell                   // the rank closes the job
	Exiting                    // Numbers: the status with which the process exits, without having closed the job
	Suspect                    // Numbers: a rank that the sender cannot reach. Data: the cause
	Died                       // Numbers: a rank that is dead. Data: the cause
	Closed                     // Numbers: a suspect that has left
	Ask                        // Numbers: a serial. Data: a live.Question, as JSON
	Answer                     // Numbers: that serial. Data: a live.Report, as JSON
)

const (
	// Version changes with any change to the messages.
	Version = 5
	// AnsweringVersion is that of the earliest rank that knows Ask.
	AnsweringVersion = 5
	// ArbiterVersion is that of the earliest rank that knows Farewell and the kinds after it.
	ArbiterVersion = 4
	// SharingVersion is that of the earliest rank that understands Shared.
	SharingVersion = 3
	// OldestVersion is that of the earliest rank that a launcher still serves.
	OldestVersion = 1
	// MaxHello bounds what is read from a peer that has not yet shown the secret.
	MaxHello = 256
	// MaxRequest bounds the body of any later message from a rank.
	MaxRequest = 64 << 10
	// MaxAnswer bounds the data of Answer.
	MaxAnswer = MaxRequest - 4
	// MaxCause bounds the text of Suspect.
	MaxCause = 1024

	headerBytes = 9 // the kind, how many numbers, how many bytes of data
)

// DoorName is the name of the launcher's end of the socket that ranks inherit.
func DoorName(address string) string { return "@" + address + "-door" }

// ErrTooLong is Read's answer to a message over its limit.
var ErrTooLong = errors.New("message too long")

// Message is one unit of the protocol. Its numbers fit in 32 bits, signed.
type Message struct {
	Kind    Kind
	Numbers []int
	Data    []byte
}

// Encode returns the message as it travels.
func (m Message) Encode() []byte {
	encoded := make([]byte, 0, headerBytes+4*len(m.Numbers)+len(m.Data))
	encoded = append(encoded, byte(m.Kind))
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(m.Numbers)))
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(m.Data)))
	for _, number := range m.Numbers {
		encoded = binary.LittleEndian.AppendUint32(encoded, uint32(number))
	}
	return append(encoded, m.Data...)
}

// Read takes one message, whose numbers and data together may have up to limit bytes.
func Read(from io.Reader, limit int) (Message, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return Message{}, err
	}
	count := int64(binary.LittleEndian.Uint32(header[1:]))
	length := 4*count + int64(binary.LittleEndian.Uint32(header[5:]))
	if length > int64(limit) {
		return Message{}, ErrTooLong
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(from, body); err != nil {
		return Message{}, err
	}
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = int(int32(binary.LittleEndian.Uint32(body[4*i:])))
	}
	return Message{Kind: Kind(header[0]), Numbers: numbers, Data: body[4*count:]}, nil
}

// Gather makes the Gathered message for these blobs.
func Gather(blobs [][]byte) Message {
	message := Message{Kind: Gathered}
	for _, blob := range blobs {
		message.Numbers = append(message.Numbers, len(blob))
		message.Data = append(message.Data, blob...)
	}
	return message
}

// Blobs undoes Gather, for a message that should hold count blobs.
func (m Message) Blobs(count int) (blobs [][]byte, ok bool) {
	rest := m.Data
	for _, length := range m.Numbers {
		if length < 0 || length > len(rest) {
			return nil, false
		}
		blobs, rest = append(blobs, rest[:length:length]), rest[length:]
	}
	return blobs, m.Kind == Gathered && len(blobs) == count && len(rest) == 0
}
