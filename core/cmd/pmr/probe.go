package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"pmr/core/internal/proc"
)

// Each probe returns why a mechanism is missing here, or nil.

func probeMemfd() error {
	fd, err := unix.MemfdCreate("pmr-probe", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return fmt.Errorf("memfd_create: %w", err)
	}
	return unix.Close(fd)
}

// probeCMA reads this process's own memory, which shows a kernel or a seccomp filter that lacks
// the call. Yama rules only on other processes, so its mode is looked up.
func probeCMA() error {
	const fallback = "large messages take the ring"
	memory, err := unix.Mmap(-1, 0, 2, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(memory) }()
	local := []unix.Iovec{{Base: &memory[0], Len: 1}}
	remote := []unix.RemoteIovec{{Base: uintptr(unsafe.Pointer(&memory[1])), Len: 1}}
	if _, err := unix.ProcessVMReadv(os.Getpid(), local, remote, 0); err != nil {
		return fmt.Errorf("process_vm_readv: %w; %s", err, fallback)
	}

	if scope := proc.TracingBan(); scope != 0 {
		return fmt.Errorf("kernel.yama.ptrace_scope is %d; %s", scope, fallback)
	}
	return nil
}

func probeAVX2() error {
	switch {
	case runtime.GOARCH != "amd64":
		return errors.New("not an x86-64 processor; reductions use the portable kernels")
	case !cpu.X86.HasAVX2 || !cpu.X86.HasF16C:
		return errors.New("the processor lacks AVX2 or F16C; reductions use the portable kernels")
	}
	return nil
}
