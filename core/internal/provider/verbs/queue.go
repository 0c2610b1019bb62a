package verbs

// queuePair is one end of a reliable connection, with the queue of its completions.
type queuePair interface {
	// post hands at most maxRequests requests to the device, in one call.
	post(requests []request) error
	// expect makes room for that many more of the peer's notifying writes.
	expect(writes int) error
	// poll returns the next completions, at most maxCompletions. They last until the next poll.
	poll() ([]completion, error)
}

const (
	maxRequests    = 16
	maxCompletions = 16
)

type operation uint8

const (
	notifyingWrite operation = iota // an RDMA write with immediate data
	silentWrite
	remoteRead
)

type request struct {
	id                  uint64
	operation           operation
	inline, signalled   bool
	local               uintptr
	remote              uint64
	localKey, remoteKey uint32
	bytes               uint32
	immediate           uint32
}

// arrival is the id in the completion of a peer's write. Requests count from 1.
const arrival = 0

type completion struct {
	id               uint64
	bytes, immediate uint32 // of an arrival
	failure          error
}
