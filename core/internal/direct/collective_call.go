package direct

import (
	"pmr/core/internal/collective"
	"pmr/core/internal/element"
	"pmr/core/internal/offheap"
	"pmr/core/internal/reduce"
	"pmr/core/internal/ring"
)

// Comm is a communicator's state.
type Comm struct {
	Record
	Ownership
	Rank, Size int32
	Portable   bool // use no vector kernels
	// Unsettled is not 0 while a one-sided access that is no plain load or store may be incomplete.
	Unsettled uint32

	// Programs is a table of *Program by root and algorithm. The ordinary entry makes it at the
	// first collective, and fills it as they are called.
	Programs  uintptr
	SliceFrom uintptr // an allreduce of this many bytes goes by slices
	Edges     uintptr // room for two tables of Parts
	last      lastCall
	Engine
}

// lastCall is what the engine is still set up for, as long as no other collective has been tried.
type lastCall struct {
	name         collective.Kind // 0 for none
	elementBytes uint16
	root         int32
	t, op        uint32
}

// Forget says that the engine is about to be set up anew.
//
//go:nosplit
func (c *Comm) Forget() { c.last.name = 0 }

// Call holds a collective's arguments, as core_collective in the C front.
type Call struct {
	In, Out             uintptr
	InCount, OutCount   uintptr
	InCounts, OutCounts uintptr
	Type, Op            uint32
	Root                int32
	ElementBytes        uint16
	OfArrays            uint16
}

// ProgramSlot returns a program's place in the table.
//
//go:nosplit
func (c *Comm) ProgramSlot(algorithm collective.Algorithm, root uintptr) **Program {
	return (**Program)(offheap.At(c.Programs + 8*(root*uintptr(collective.AlgorithmCount)+uintptr(algorithm))))
}

// KernelFor returns the kernel of a reduction, or 0 if the ordinary entry must do its arithmetic.
//
//go:nosplit
func (c *Comm) KernelFor(t element.Type, op element.Op) reduce.Kernel {
	if c.Portable {
		return 0
	}
	return reduce.Vector(t, op)
}

// Uncombined reports whether a result may have met no operation, and so must yet be turned into 0 and 1.
//
//go:nosplit
func (c *Comm) Uncombined(kind collective.Kind, op element.Op) bool {
	return op.Logical() && (c.Size == 1 || kind.Scans() && c.Rank <= 1)
}

// CollectiveCall is the direct entry for a collective. A name from Persistent on stands for an allreduce.
//
//go:nosplit
func CollectiveCall(t *Thread, h Handle, call *Call, name uintptr) Outcome {
	t.cross()
	c := (*Comm)(h.find(CommKind))
	if c == nil || c.bars(t)|c.differs(h) != 0 || c.Running || c.Full() {
		return t.leave(Declined)
	}
	if !c.repeat(call, collective.Kind(name)) && !c.start(call, collective.Kind(name)) {
		return t.leave(Declined)
	}
	if c.spin(t, &c.Ownership) != Finished {
		return t.leave(Started)
	}
	c.End()
	return t.leave(Done)
}

// repeat begins a collective on a vector that differs from the last in its buffers at most. A solver
// makes the same call over and over.
//
//go:nosplit
func (c *Comm) repeat(call *Call, name collective.Kind) bool {
	last, in, out := &c.last, call.In, call.Out
	if name != last.name || call.InCount != c.count || call.OutCount != c.count || call.Type != last.t || call.Op != last.op ||
		call.Root != last.root || call.ElementBytes != last.elementBytes ||
		name != collective.Barrier && (in == 0 || out == 0 || in != out && overlap(in, c.bytes, out, c.bytes)) {
		return false
	}
	c.Running, c.step = true, c.Program.First
	c.buffers[collective.Input], c.buffers[collective.Output] = in, out
	c.Add(&c.Signature)
	return true
}

// start begins a collective that is valid and short, and whose program is there and needs no wire.
//
//go:nosplit
func (c *Comm) start(call *Call, name collective.Kind) bool {
	if c.Forget(); c.Programs == 0 {
		return false
	}
	if name == collective.Barrier {
		program := *c.ProgramSlot(collective.WholeAllreduce, 0)
		if program == nil || program.Relayed {
			return false
		}
		c.Element, c.Op, c.ElementBytes = element.Bytes, collective.NoOp, 1
		c.Begin(program, name, name, 0, 0)
		c.BeginSegment(0, 0, 0)
		c.last = lastCall{name: name}
		return true
	}
	if call.Type >= uint32(element.TypeCount) || uint32(call.Root) >= uint32(c.Size) {
		return false
	}
	t, size := element.Type(call.Type), uintptr(call.ElementBytes)
	if size == 0 {
		size = t.Size()
	} else if size != t.Size() && t != element.Bytes || size > collective.MaxElementBytes {
		return false
	}
	c.Element, c.Op, c.ElementBytes, c.Kernel = t, collective.NoOp, size, 0
	switch {
	case call.InCount|call.OutCount >= ring.BulkBytes:
		return false
	case name.MovesParts():
		return c.startParts(call, name)
	case name.Locates():
		return c.startPairs(call, name)
	case name >= collective.Persistent:
		return c.startVector(call, collective.Allreduce, name)
	}
	return c.startVector(call, name, name)
}

//go:nosplit
func overlap(a, aBytes, b, bBytes uintptr) bool { return a < b+bBytes && b < a+aBytes }

//go:nosplit
func (c *Comm) startVector(call *Call, kind, name collective.Kind) bool {
	in, out, bytes := call.In, call.Out, call.InCount*c.ElementBytes
	if kind == collective.Reduce && call.Root != c.Rank {
		out = in // no step writes it
	} else if call.OutCount != call.InCount {
		return false
	}
	if kind != collective.Broadcast {
		c.Op = element.Op(min(call.Op, uint32(element.OpCount)))
		if c.Kernel = c.KernelFor(c.Element, c.Op); c.Kernel == 0 || c.Uncombined(kind, c.Op) {
			return false
		}
	}
	program := *c.ProgramSlot(collective.ForVector(kind, bytes, c.SliceFrom), uintptr(call.Root))
	if !program.takes(bytes) || in == 0 || out == 0 || in != out && overlap(in, bytes, out, bytes) {
		return false
	}
	c.Begin(program, kind, name, call.InCount, uint32(call.Root))
	c.BeginSegment(in, out, call.InCount)
	c.last = lastCall{name, call.ElementBytes, call.Root, call.Type, call.Op}
	return true
}

//go:nosplit
func (c *Comm) startPairs(call *Call, kind collective.Kind) bool {
	count := call.InCount
	program := *c.ProgramSlot(collective.ForVector(kind, count*reduce.PairBytes, c.SliceFrom), 0)
	if !program.takes(count*reduce.PairBytes) || !c.Element.Has(element.Min) || call.OutCount != count ||
		call.In == 0 || call.Out == 0 || overlap(call.In, count*c.ElementBytes, call.Out, 8*count) {
		return false
	}
	c.ElementBytes = reduce.PairBytes
	c.Begin(program, kind, kind, count, 0)
	c.BeginPairs(call.In, call.Out, count)
	return true
}

//go:nosplit
func (c *Comm) startParts(call *Call, kind collective.Kind) bool {
	ranks := uintptr(c.Size)
	inRole, outRole := kind.Roles(call.Root == c.Rank)
	count, inCounts, outCounts := call.InCount, uintptr(0), uintptr(0)
	if outRole == collective.Own {
		count = call.OutCount
	} else if kind == collective.Alltoall && call.OfArrays != 0 && ranks != 0 {
		count /= ranks
	}
	if kind.Uneven() {
		if inRole == collective.All {
			inCounts = call.InCounts
		}
		if outRole == collective.All {
			outCounts = call.OutCounts
		}
		if inRole == collective.All && inCounts == 0 || outRole == collective.All && outCounts == 0 ||
			ranks > collective.StraightRanks && kind.Rooted() {
			return false
		}
	}
	c.Arrange(inCounts, outCounts, c.ElementBytes, count*c.ElementBytes)
	inOffset, inBytes := c.InParts.Held(inRole)
	outOffset, outBytes := c.OutParts.Held(outRole)
	in, out := call.In-inOffset, call.Out-outOffset
	if !call.fits(inRole, call.In, call.InCount*c.ElementBytes == inBytes) || !call.fits(outRole, call.Out, call.OutCount*c.ElementBytes == outBytes) ||
		(in != out || inRole == outRole) && overlap(call.In, inBytes, call.Out, outBytes) ||
		c.InParts.Total|c.OutParts.Total >= ring.BulkBytes || c.InParts.Own != c.OutParts.Own {
		return false
	}
	program := *c.ProgramSlot(collective.ForParts(kind, ranks, c.OutParts.Total), uintptr(call.Root))
	if !program.takes(max(c.InParts.Longest, c.OutParts.Longest)) {
		return false
	}
	c.BeginParts(program, kind, kind, in, out, count, uint32(call.Root))
	return true
}

// fits reports whether a buffer is there, and has the length that its role wants if one is given.
//
//go:nosplit
func (call *Call) fits(role collective.Role, address uintptr, asLong bool) bool {
	return role == collective.Unused || address != 0 && (asLong || role == collective.All && call.OfArrays == 0)
}

// QueryCall is the direct entry for a communicator's size or rank. It gives -1 for a bad handle.
//
//go:nosplit
func QueryCall(_ *Thread, h Handle, wantsSize, _ uintptr) int {
	c := (*Comm)(h.find(CommKind))
	switch {
	case c == nil || !c.is(h):
		return -1
	case wantsSize != 0:
		return int(c.Size)
	}
	return int(c.Rank)
}
