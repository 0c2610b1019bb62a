// Generate writes the AVX2 kernels of package reduce.
// It is a module of its own so that building pmr does not need avo.
package main

import (
	"github.com/mmcloughlin/avo/attr"
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// ops are in the order of element.Op.
var ops = []string{"sum", "prod", "min", "max", "land", "lor", "lxor", "band", "bor", "bxor"}

// types are in the order of element.Type. Each gives the kernel for an operation, or nil.
var types = []func(op string) *kernel{
	func(string) *kernel { return nil },
	boolean,
	integer{1, true}.kernel, integer{2, true}.kernel, integer{4, true}.kernel, integer{8, true}.kernel,
	integer{1, false}.kernel, integer{2, false}.kernel, integer{4, false}.kernel, integer{8, false}.kernel,
	half, single.kernel, double.kernel,
	single.complexKernel, double.complexKernel,
}

// apply hands a kernel its arguments in these registers.
var dst, left, right, count = reg.RDI, reg.RSI, reg.RDX, reg.RCX

func main() {
	emitApply()

	var addresses []operand.Constant
	emitted := map[string]bool{}
	for _, kernelFor := range types {
		for _, op := range ops {
			k := kernelFor(op)
			if k == nil {
				addresses = append(addresses, operand.U64(0))
				continue
			}
			if !emitted[k.name] {
				emitted[k.name] = true
				k.emit()
			}
			addresses = append(addresses, address{symbol: k.symbol()})
		}
	}
	emitTable(addresses)
	asm.Generate()
}

func emitApply() {
	asm.TEXT("apply", attr.NOSPLIT, "func(k, dst, left, right, count uintptr)")
	asm.Load(asm.Param("k"), reg.RAX)
	asm.Load(asm.Param("dst"), dst)
	asm.Load(asm.Param("left"), left)
	asm.Load(asm.Param("right"), right)
	asm.Load(asm.Param("count"), count)
	// avo's own JMP takes only a label.
	asm.Instruction(&ir.Instruction{Opcode: "JMP", Operands: []operand.Op{reg.RAX}, IsTerminal: true})
}

func emitTable(addresses []operand.Constant) {
	table := asm.GLOBL("table", attr.RODATA|attr.NOPTR)
	for i, entry := range addresses {
		asm.DATA(8*i, entry)
	}
	asm.TEXT("avx2Kernels", attr.NOSPLIT, "func() uintptr")
	asm.LEAQ(table, reg.RAX)
	asm.Store(reg.RAX, asm.ReturnIndex(0))
	asm.RET()
}

// address is the address of a function, as an eight-byte constant.
type address struct {
	operand.U64
	symbol string
}

func (a address) Asm() string { return "$·" + a.symbol + "(SB)" }
