"""Finds out the ABI of an installed library: its symbols from nm, and the rest from the compiler."""

import functools
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

ROOT = Path(__file__).resolve().parents[2]
OURS = re.compile(r"_?(pmr|shmem)_", re.IGNORECASE)
# The first two change with every release and every new call. The others only declare things.
NO_CONSTANTS = re.compile(r"PMR_VERSION$|PMR_CALL_COUNT$|PMR_SHMEM_")
PRINT_MACROS = r"""
#include <stdint.h>
#include <stdio.h>
#define SHOW(name) \
  printf(_Generic((name), char *: "%s \"%s\"\n", default: "%s %ld\n"), #name, \
         _Generic((name), char *: (name), default: (long)(name)));
"""


@dataclass(frozen=True)
class Library:
    name: str
    headers: tuple
    imports: tuple = ()  # what it looks for in the objects that it loads


LIBRARIES = (
    Library("libpmr", ("pmr.h", "pmr_pairs.h", "pmr_tool.h"), ("pmr_this_tool",)),
    Library("libpmr_shmem", ("pmr-shmem/shmem.h", "pmr-shmem/shmemx.h")),
)


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def value_of(entry, attribute):
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found and found.value


def name_of(entry):
    return (value_of(entry, "name") or b"").decode()


def type_of(entry):
    return entry.get_DIE_from_attribute("DW_AT_type") if value_of(entry, "type") else None


def spell(entry, declarator=""):
    """A type as C writes it. A typedef keeps its name."""
    if entry is None:
        return f"void {declarator}".strip()
    kind, inner = entry.tag.removeprefix("DW_TAG_").removesuffix("_type"), type_of(entry)
    match kind:
        case "pointer":
            binds_tighter = inner and inner.tag in ("DW_TAG_subroutine_type", "DW_TAG_array_type")
            return spell(inner, f"(*{declarator})" if binds_tighter else f"*{declarator}")
        case "const" | "volatile" | "restrict":
            if inner and inner.tag == "DW_TAG_pointer_type":
                return spell(inner, f"{kind} {declarator}".strip())
            return f"{kind} {spell(inner, declarator)}"
        case "subroutine" | "subprogram":
            parameters = [
                spell(type_of(x)) if x.tag == "DW_TAG_formal_parameter" else "..."
                for x in entry.iter_children()
                if x.tag.endswith(("_formal_parameter", "_unspecified_parameters"))
            ]
            return spell(inner, f"{declarator}({', '.join(parameters) or 'void'})")
        case "array":
            bounds = (value_of(x, "upper_bound") for x in entry.iter_children())
            lengths = "".join("[]" if bound is None else f"[{bound + 1}]" for bound in bounds)
            return spell(inner, declarator + lengths)
    keyword = {"structure": "struct", "enumeration": "enum", "union": "union"}.get(kind)
    return " ".join(filter(None, (keyword, name_of(entry), declarator)))


def layout(name, entry):
    yield f"size {name}", str(value_of(entry, "byte_size"))
    for member in entry.iter_children():
        if member.tag == "DW_TAG_member":
            offset = value_of(member, "data_member_location") or 0
            yield f"field {name}.{name_of(member)}", f"at {offset}, {spell(type_of(member))}"


def top_entries(program):
    with program.open("rb") as stream:
        for unit in ELFFile(stream).get_dwarf_info().iter_CUs():
            yield from unit.get_top_DIE().iter_children()


@functools.cache
def fortran_shim():
    """The signatures of the functions that the Fortran module calls, which no header declares."""
    includes = (f"-I{ROOT}/cbind/{name}" for name in ("include", "front"))
    with tempfile.TemporaryDirectory() as folder:
        shim = Path(folder, "shim.o")
        output("cc", "-g", "-r", "-nostdlib", *includes, *ROOT.glob("fortran/shim/*.c"), "-o", shim)
        return {
            name_of(entry): spell(entry)
            for entry in top_entries(shim)
            if name_of(entry).startswith("pmr_fortran_") and "DW_AT_low_pc" in entry.attributes
        }


def described(entry):
    """The facts in an entry at the top of the debug information."""
    name, inner = name_of(entry), type_of(entry)
    if entry.tag == "DW_TAG_variable" and name.startswith("address_of_"):
        yield f"symbol {name.removeprefix('address_of_')}", spell(type_of(inner))
    elif entry.tag == "DW_TAG_enumeration_type":
        for item in entry.iter_children():
            if OURS.match(name_of(item)) and not NO_CONSTANTS.match(name_of(item)):
                yield f"constant {name_of(item)}", str(value_of(item, "const_value"))
    if not OURS.match(name):
        return
    if entry.tag == "DW_TAG_typedef":
        yield f"type {name}", spell(inner)
        if inner and not name_of(inner) and inner.tag == "DW_TAG_structure_type":
            yield from layout(name, inner)
    elif value_of(entry, "byte_size"):
        yield from layout(name, entry)


def probe(prefix, library, symbols, folder):
    """Compiles a program that prints the macros, and that has a variable of each symbol's type."""
    source, program = folder / "probe.c", folder / "probe"
    cc = ("cc", "-std=c11", f"-I{prefix}/include", source)
    includes = "".join(f"#include <{header}>\n" for header in library.headers)
    source.write_text(includes)
    words = set(re.findall(r"\w+", output(*cc, "-E", "-P")))
    macros = re.findall(r"^#define (\w+) \S", output(*cc, "-E", "-dM"), re.MULTILINE)
    shown = (f"SHOW({x})\n" for x in macros if OURS.match(x) and not NO_CONSTANTS.match(x))
    variables = (f"__typeof__({x}) *address_of_{x};\n" for x in symbols if x in words)
    main = f"int main(void) {{\n{''.join(shown)}}}\n"
    source.write_text(includes + PRINT_MACROS + "".join(variables) + main)
    output(*cc, "-g", "-fno-eliminate-unused-debug-types", "-o", program)
    return program


def facts_of(prefix, library):
    """A dictionary, such as {"constant PMR_SUCCESS": "0"}."""
    file = prefix / "lib" / f"{library.name}.so.1"
    exported = re.findall(
        r"^\w+ [^A] (\w+)", output("nm", "-D", "--defined-only", file), re.MULTILINE
    )
    facts = {f"symbol {name}": fortran_shim().get(name, "in no header") for name in exported}
    (facts["soname"],) = re.findall(r"\(SONAME\).*\[(.*)\]", output("readelf", "-d", file))
    with tempfile.TemporaryDirectory() as folder:
        program = probe(prefix, library, (*exported, *library.imports), Path(folder))
        for line in output(program).splitlines():
            name, value = line.split(" ", 1)
            facts[f"constant {name}"] = value
        for entry in top_entries(program):
            facts.update(described(entry))

    # OpenSHMEM's calls have twins for profilers, which share their lines.
    for name in exported:
        if f"symbol p{name}" in facts and facts[f"symbol p{name}"] == facts[f"symbol {name}"]:
            del facts[f"symbol p{name}"]
            facts[f"symbol [p]{name}"] = facts.pop(f"symbol {name}")
    return facts
