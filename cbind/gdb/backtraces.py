"""Has gdb's backtraces lead from inside pmr to the program that called it. Load it with `gdb -x`.

Go runs on stacks of its own and has no unwind tables. So all frames in libpmr_core.so are shown as
one, whose caller is the place in libpmr.so.1 that entered Go.
"""

import os
import struct
from collections import namedtuple

import gdb
from gdb.unwinder import Unwinder, register_unwinder

FrameId = namedtuple("FrameId", "sp pc")

# direct_call in cbind/front/direct.h lowers the stack, and raises it again by `add $160, %rsp; nop`.
# Its unwind table holds again at the nop.
DIRECT_CALL_BYTES = 160
AFTER_DIRECT_CALL = b"\x48\x81\xc4" + struct.pack("I", DIRECT_CALL_BYTES) + b"\x90"
DEEPEST_DIRECT_CALL = 64


def word(address):
    return struct.unpack("Q", gdb.selected_inferior().read_memory(address, 8))[0]


def register(frame, name):
    return int(frame.read_register(name)) % 2**64


def lies_in(library, address):
    return os.path.basename(gdb.solib_name(address) or "").startswith(library)


def caller_of_ordinary_entry(frame, visit_offset):
    """The registers of front_call, from the thread's `visit` records in cbind/front/guest.c."""
    visit = word((register(frame, "fs_base") + visit_offset) % 2**64)
    # A callback may have entered Go again, further down the stack than this frame.
    while visit and visit < register(frame, "rsp") and word(visit + 8):
        visit = word(visit + 8)
    if not visit:
        return None
    base = word(visit)
    return {"rbp": word(base), "rip": word(base + 8), "rsp": base + 16}


def caller_of_direct_entry(frame):
    """The registers after direct_call, which keeps no others. Go's frame pointers lead to it."""
    base = register(frame, "rbp")
    for _ in range(DEEPEST_DIRECT_CALL):
        rip = word(base + 8)
        if lies_in("libpmr.so", rip) and struct.pack("Q", word(rip)) == AFTER_DIRECT_CALL:
            rip += len(AFTER_DIRECT_CALL)
            return {"rbp": word(base), "rip": rip, "rsp": base + 16 + DIRECT_CALL_BYTES}
        base = word(base)
    return None


class GoUnwinder(Unwinder):
    def __init__(self):
        super().__init__("pmr")
        self.visit_offset_address = None

    def find_symbols(self, _event=None):
        """An unwinder cannot do this itself, since an expression needs a frame."""
        try:
            command = "with language c -- output/x (unsigned long)&front_visit_offset"
            self.visit_offset_address = int(gdb.execute(command, to_string=True), 16)
        except gdb.error:
            self.visit_offset_address = None

    def __call__(self, frame):
        if not self.visit_offset_address or frame.architecture().name() != "i386:x86-64":
            return None
        if not lies_in("libpmr_core", register(frame, "rip")):
            return None
        try:
            caller = caller_of_ordinary_entry(frame, word(self.visit_offset_address))
            caller = caller or caller_of_direct_entry(frame)
        except (gdb.MemoryError, OverflowError):
            caller = None
        caller = caller or {"rip": 0, "rsp": register(frame, "rsp") + 8}  # one of Go's own threads

        kind = frame.read_register("rsp").type
        values = {name: gdb.Value(struct.pack("Q", value), kind) for name, value in caller.items()}
        unwound = frame.create_unwind_info(FrameId(values["rsp"], values["rip"]))
        for name, value in values.items():
            unwound.add_saved_register(name, value)
        return unwound


unwinder = GoUnwinder()
unwinder.find_symbols()
gdb.events.new_objfile.connect(unwinder.find_symbols)
register_unwinder(None, unwinder, replace=True)
gdb.execute("set print thread-events off")  # Go starts a dozen
