"""Rewrite the parts of pmr.f90 that repeat for each handle or each type, in place."""

import argparse
import re
import sys
import textwrap
from pathlib import Path

MODULE = Path(__file__).with_name("pmr.f90")
REGION = re.compile(
    r"^( *)(! begin generated: (\w+)\n).*?^( *! end generated\n)", re.DOTALL | re.MULTILINE
)

# Calls that take one handle and nothing else; shim/steps.c has their bodies.
STEPS = {
    "comm": ("barrier", "comm_free"),
    "connection": ("connection_free",),
    "window": ("window_init", "window_post", "window_wait", "window_free"),
    "exchange": ("exchange_start", "exchange_wait", "exchange_run", "exchange_free"),
}

# A suffix for procedure names, the Fortran type, and the pmr_type that it travels as.
TYPES = (
    ("i1", "integer(c_int8_t)", "pmr_int8"),
    ("i2", "integer(c_int16_t)", "pmr_int16"),
    ("i4", "integer(c_int32_t)", "pmr_int32"),
    ("i8", "integer(c_int64_t)", "pmr_int64"),
    ("r4", "real(c_float)", "pmr_float32"),
    ("r8", "real(c_double)", "pmr_float64"),
    ("c4", "complex(c_float_complex)", "pmr_complex64"),
    ("c8", "complex(c_double_complex)", "pmr_complex128"),
    ("l1", "logical(1)", "pmr_bool"),
    ("l2", "logical(2)", "pmr_int16"),
    ("l4", "logical(4)", "pmr_int32"),
    ("l8", "logical(8)", "pmr_int64"),
)
RANKS = range(1, 8)

# Allreduce takes kind 16 only to refuse it with a remedy, since -fdefault-real-8 leads there.
ALLREDUCE_TYPES = {suffix: fortran_type for suffix, fortran_type, _ in TYPES}
ALLREDUCE_TYPES |= {"r16": "real(real128)", "c16": "complex(real128)"}

# Each needs an interface body: through procedure(...), gfortran 12 omits some descriptors.
STEP = """\
  subroutine pmr_{name}({handle}, stat, errmsg) bind(C, name='pmr_fortran_{name}')
    import
    type(pmr_{handle}), intent(in) :: {handle}
    integer(c_default), intent(out), optional :: stat(..)
    type(*), intent(inout), optional :: errmsg(..)
  end subroutine
"""

ALLREDUCE = """\
recursive subroutine allreduce_{suffix}(comm, in, out, op, stat, errmsg)
  type(pmr_comm), intent(in) :: comm
  type(*), intent(in) :: in(..)
  {type}, intent(inout) :: out(..)
  type(pmr_op), intent(in) :: op
  integer, intent(out), optional :: stat
  class(*), intent(inout), optional :: errmsg
  call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
end subroutine
"""

ALLOC = """\
recursive subroutine alloc_{suffix}(array, lower, upper, stat, errmsg)
  {type}, pointer, intent(inout) :: array(..)
  class(*), intent(in) :: lower(..), upper(..)
  integer, intent(out), optional :: stat
  character(*), intent(inout), optional :: errmsg
  {type}, pointer :: flat(:)
  integer(c_int64_t) :: l(rank(array)), u(rank(array))
  type(c_ptr) :: address
  call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
  if (.not. c_associated(address)) return
  call c_f_pointer(address, flat, [product(u - l + 1)])
  select rank (array)
{remap}
  end select
end subroutine
"""

FREE = """\
recursive subroutine free_{suffix}(array, stat, errmsg)
  {type}, pointer, intent(inout) :: array(..)
  integer, intent(out), optional :: stat
  character(*), intent(inout), optional :: errmsg
  type(c_ptr) :: address
  address = c_null_ptr
  if (associated(array)) address = c_loc(array)
  call free_address(address, stat, errmsg)
  if (c_associated(address)) return
  select rank (array)
{nullify}
  end select
end subroutine
"""

WINDOW_ALLOC = """\
recursive subroutine {side}_window_alloc_{suffix}(connection, count, buffer, window, stat, errmsg)
  type(pmr_connection), intent(in) :: connection
  class(*), intent(in) :: count
  {type}, pointer, intent(out) :: buffer(:)
  type(pmr_window), intent(out) :: window
  integer, intent(out), optional :: stat
  character(*), intent(inout), optional :: errmsg
  nullify (buffer)
  call {side}_window_alloc(connection, count, {element}, window, stat, errmsg)
  if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
end subroutine
"""


def statement(keyword, names):
    """`keyword :: names`, continued over as many lines as it takes."""
    lines = textwrap.wrap(f"{keyword} :: {', '.join(names)}", 96, subsequent_indent="  ")
    return " &\n".join(lines) + "\n"


def declarations():
    steps = [(handle, name) for handle, names in STEPS.items() for name in names]
    bodies = "\n".join(STEP.format(handle=handle, name=name) for handle, name in steps)
    parts = [statement("public", [f"pmr_{name}" for _, name in steps])]
    parts.append(f"interface\n{bodies}end interface\n\n")
    for generic in ("allreduce", "alloc", "free", "send_window_alloc", "recv_window_alloc"):
        suffixes = ALLREDUCE_TYPES if generic == "allreduce" else [suffix for suffix, _, _ in TYPES]
        specifics = statement("procedure", [f"{generic}_{suffix}" for suffix in suffixes])
        parts.append(f"interface pmr_{generic}\n{textwrap.indent(specifics, '  ')}end interface\n")
    return "".join(parts)


def procedures():
    def bounds(rank):
        return ", ".join(f"l({axis}):u({axis})" for axis in range(1, rank + 1))

    remap = "\n".join(f"  rank ({rank}); array({bounds(rank)}) => flat" for rank in RANKS)
    nullify = "\n".join(f"  rank ({rank}); nullify (array)" for rank in RANKS)
    parts = [ALLREDUCE.format(suffix=suffix, type=name) for suffix, name in ALLREDUCE_TYPES.items()]
    for suffix, fortran_type, element in TYPES:
        names = {"suffix": suffix, "type": fortran_type, "element": element}
        parts += [ALLOC.format(remap=remap, **names), FREE.format(nullify=nullify, **names)]
        parts += [WINDOW_ALLOC.format(side=side, **names) for side in ("send", "recv")]
    return "\n".join(parts)


def regenerate(source):
    def fill(region):
        indent, begin, name, end = region.groups()
        body = {"declarations": declarations, "procedures": procedures}[name]()
        return indent + begin + textwrap.indent(body, indent) + end

    return REGION.sub(fill, source)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if pmr.f90 is out of date")
    check = parser.parse_args().check
    source = MODULE.read_text()
    if not check:
        MODULE.write_text(regenerate(source))
    elif regenerate(source) != source:
        sys.exit(f"{MODULE} is out of date; run {__file__}")


if __name__ == "__main__":
    main()
