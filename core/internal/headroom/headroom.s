// The stack check that precedes a frame of this size does the work; Go code would also zero it.
TEXT ·Reserve(SB), 0, $262144-0
	RET
