"""PMR_TOOLS: the order of the chain, what a tool can do, call sites, and tools that are refused."""

import re
import shutil
import sys
from collections import namedtuple
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
EXAMPLES = ROOT / "examples/tools"
Seen = namedtuple("Seen", "position call number file where function")


@pytest.fixture(scope="module")
def tool(compile_once):
    """tool(source, *flags): a shared object, which is not linked with the library."""

    def build(source, *flags):
        strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/cbind/include")
        return (
            compile_once("cc", *strict, "-shared", "-fPIC", *flags, source, "-o", "t.so") / "t.so"
        )

    return build


@pytest.fixture(scope="module")
def witness(tool):
    return tool(HERE / "witness.c")


@pytest.fixture(scope="module")
def program(compile_c):
    return compile_c(HERE / "calls.c")


def chain(*tools):
    return {"PMR_TOOLS": ":".join(map(str, tools))}


def seen(job):
    return [Seen(*line.split("\t")) for line in job.stdout.splitlines()]


def test_the_list_has_every_call_that_communicates():
    headers = "".join((ROOT / "cbind/include" / h).read_text() for h in ("pmr.h", "pmr_pairs.h"))
    declared = set(re.findall(r"^int pmr_(\w+)\(", headers, re.MULTILINE))
    listed = set(re.findall(r"  X\((\w+),", (ROOT / "cbind/include/pmr_calls.h").read_text()))
    local = (
        "rank|size|error_pending|set_error|comm_[gs]et_timeout|comm_pauses|cart_.*|revoked|failed"
        "|connection_provider|window_(buffer|received)|alloc|free|abort_on_death|set_wait_hooks"
        "|heap_(size|used|allocator|provider|place|pointer|file)|pair_forget"
    )
    assert listed == {name for name in declared if not re.fullmatch(local, name)}


def test_a_tool_that_is_listed_twice_counts_separately(tool, program, launch):
    counter = tool(EXAMPLES / "barriers.c")
    tools = chain(counter, tool(EXAMPLES / "empty.c"), tool(HERE / "meddler.c"), counter)
    job = launch(2, program, env=tools)
    assert sorted(job.stdout.splitlines()) == 2 * ["tool 0 saw 4 barriers"] + 2 * [
        "tool 3 saw 5 barriers"
    ]
    assert sorted(job.stderr.splitlines()) == 2 * ["no broadcasts today"] + 2 * ["total 2"]


def test_the_first_is_outermost_and_sees_the_implied_finalize(witness, program, run):
    calls = seen(run(program, env=chain(witness, "", witness, "")))
    assert [call.position for call in calls] == ["0", "1"] * (len(calls) // 2)
    assert [call.call for call in calls[::2]] == [call.call for call in calls[1::2]]
    assert (calls[0].call, calls[-1].call) == ("pmr_init", "pmr_finalize")


def test_blanks_and_none_are_passed_over_as_in_other_settings(tool, program, run):
    assert run(program, env=chain(" None ")).stdout == ""
    counter = f" {tool(EXAMPLES / 'barriers.c')} "
    assert run(program, env=chain("none", " ", counter)).stdout == "tool 0 saw 4 barriers\n"


def test_a_tool_may_fork_as_it_starts(tool, program, run):
    tools = chain(tool(EXAMPLES / "barriers.c"), tool(HERE / "forker.c"))
    assert run(program, env=tools).stdout == "tool 0 saw 4 barriers\n"


def test_a_bare_file_name_is_found_in_the_folder(tool, program, run, tmp_path):
    shutil.copy(tool(EXAMPLES / "barriers.c"), tmp_path / "a.so")
    assert run(program, env=chain("a.so"), cwd=tmp_path).stdout == "tool 0 saw 4 barriers\n"


def check_sites(calls, source, run):
    """Each line that is marked makes its call, and no call is blamed on pmr's own code."""
    places = {call: (call.file, call.where) for call in calls if call.function}
    for file in {call.file for call in calls if not call.function}:
        compiled = [call for call in set(calls) if call.file == file]
        lines = run("addr2line", "-e", file, *(call.where for call in compiled)).stdout.splitlines()
        places |= {c: re.match(r"(.*):(\S+)", line).groups() for c, line in zip(compiled, lines)}
    found = {
        (call.call.removesuffix("_array"), int(line))
        for call, (file, line) in places.items()
        if file == str(source)
    }
    marked = {
        (name, number)
        for number, line in enumerate(source.read_text().splitlines(), 1)
        for name in re.findall(r"site: (\w+)", line)
    }
    assert marked <= found
    elsewhere = {call.call for call, (file, _) in places.items() if file != str(source)}
    at_exit = {"pmr_finalize", "pmr_comm_free", "pmr_exchange_free"}
    assert elsewhere <= at_exit


def test_sites_in_c(witness, program, launch, run):
    check_sites(seen(launch(2, program, env=chain(witness))), HERE / "calls.c", run)


@pytest.mark.parametrize("flags", [(), pytest.param(("-O0",), marks=pytest.mark.slow)])
def test_sites_in_fortran(witness, compile_fortran, run, flags):
    program = compile_fortran(HERE / "calls.f90", flags=("-std=f2018", *flags))
    check_sites(seen(run(program, env=chain(witness))), HERE / "calls.f90", run)


def test_sites_in_openshmem(witness, compile_c, run):
    flags = run("pmr", "config", "--shmem").stdout.split()
    program = compile_c(HERE / "calls_shmem.c", flags=flags)
    check_sites(seen(run(program, env=chain(witness))), HERE / "calls_shmem.c", run)


def test_sites_in_python(witness, run):
    calls = seen(run(sys.executable, HERE / "calls.py", env=chain(witness)))
    check_sites(calls, HERE / "calls.py", run)
    assert {call.function for call in calls if call.call == "pmr_fetch_add"} == {"step"}


def test_sites_are_limited(witness, run):
    script = (
        "import pmr; comm = pmr.init()\n"
        "for cell in 0, *range(17000), 1: exec(compile('comm.barrier()', f'cell {cell}', 'exec'))"
    )
    calls = seen(run(sys.executable, "-c", script, env=chain(witness)))
    numbers = [int(call.number) for call in calls if call.call == "pmr_barrier"]
    assert numbers[0] == numbers[1] and numbers[-1] == numbers[2]
    assert (max(numbers), numbers[-2]) == (16383, 0)


@pytest.mark.parametrize(
    ("name", "version", "calls", "cause"),
    [
        ("other", 0, 0, "is no tool: it lacks PMR_TOOL(start, stop)"),
        ("pmr_this_tool", 1, 0, "is built for version 2 of pmr_tool.h, not 1; rebuild it"),
        ("pmr_this_tool", 0, 1, "is built for a newer pmr"),
        ("pmr_this_tool", 0, 0, "failed to start: 100%s of the licences are in use"),
    ],
)
def test_an_unfit_tool_fails_init(tool, program, run, name, version, calls, cause):
    macros = (f"-DNAME={name}", f"-DLATER_VERSION={version}", f"-DMORE_CALLS={calls}")
    unfit = tool(HERE / "unfit.c", *macros)
    job = run(program, env=chain(tool(EXAMPLES / "barriers.c"), unfit), check=False)
    assert job.returncode == 3
    assert f'PMR_TOOLS lists "{unfit}", which {cause}' in job.stderr
    assert job.stdout == ("tool 0 saw 0 barriers\n" if "failed" in cause else "")


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (["absent.so"], '"absent.so", which cannot be loaded'),
        (["profil"], '"profil", which cannot be loaded'),
        ([__file__], "invalid ELF header"),
        (["a.so"] * 65, "more than 64 tools"),
    ],
)
def test_a_wrong_list_fails_init(program, run, tools, cause):
    job = run(program, env=chain(*tools), check=False)
    assert job.returncode == 3
    assert cause in job.stderr


def test_init_works_once_the_list_is_mended(tool, run):
    script = f"""
import os, pmr
try:
    pmr.init()
except pmr.Error as error:
    print("absent.so" in str(error), flush=True)
os.environ["PMR_TOOLS"] = {str(tool(EXAMPLES / "barriers.c"))!r}
pmr.init().barrier()
"""
    job = run(sys.executable, "-c", script, env=chain("absent.so"))
    assert job.stdout == "True\ntool 0 saw 1 barriers\n"


def test_the_header_is_cpp(run):
    flags = ("-fsyntax-only", "-xc++", "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror")
    assert run("c++", *flags, f"-I{ROOT}/cbind/include", EXAMPLES / "empty.c").returncode == 0


def test_the_manual_shows_the_example():
    assert (EXAMPLES / "barriers.c").read_text() in (ROOT / "docs/tools.md").read_text()
