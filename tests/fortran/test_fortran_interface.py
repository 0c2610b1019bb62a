"""The module against pmr.h, its generator and the compiler's header."""

import re
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "cbind/include/pmr.h").read_text(), flags=re.DOTALL)
FLAGS = ("-std=f2018",)


def enumerators(tag):
    body = re.search(rf"enum {tag} ?\{{(.*?)\}}", HEADER, re.DOTALL)[1]
    return re.findall(r"(PMR_\w+) =", body)


def write_program(path, uses, statements):
    lines = ["program main", *uses, "implicit none", *statements, "end program"]
    path.write_text("\n".join(lines) + "\n")
    return path


def test_constants_and_structs_equal_the_headers(compile_c, compile_fortran, run, tmp_path):
    numbers = re.findall(r"#define (PMR_\w+) \(?-?\d", HEADER)
    values = {name: name for name in [*numbers, *enumerators("")]}
    for tag in "pmr_type", "pmr_op", "pmr_signal_op", "pmr_comparison":
        values |= {name: f"{name}%code" for name in enumerators(tag)}
    values |= {"sizeof(pmr_wait_hooks)": "storage_size(pmr_wait_hooks())/8"}
    values |= {"sizeof(pmr_host_callbacks)": "storage_size(pmr_host_callbacks())/8"}
    values |= {"sizeof(pmr_status)": "storage_size(pmr_status())/8"}
    assert len(values) > 40

    in_c = tmp_path / "constants.c"
    prints = "".join(f'printf("{name} %d\\n", (int){name});\n' for name in values)
    in_c.write_text(
        f"#include <pmr.h>\n#include <stdio.h>\nint main(void) {{\n{prints}puts(PMR_VERSION);\n}}\n"
    )
    statements = [f"print '(a, i0)', '{name} ', {value}" for name, value in values.items()]
    in_fortran = write_program(
        tmp_path / "constants.f90", ["use pmr"], [*statements, "print '(a)', pmr_version()"]
    )
    assert run(compile_fortran(in_fortran, flags=FLAGS)).stdout == run(compile_c(in_c)).stdout


def test_every_function_of_the_header_has_its_name(compile_fortran, tmp_path):
    only_for_bindings = {"pmr_heap_file", "pmr_comm_subset", "pmr_end_job", "pmr_abort_on_death"}
    names = sorted(set(re.findall(r"\b(pmr_\w+)\(", HEADER)) - only_for_bindings)
    assert len(names) > 35
    source = write_program(tmp_path / "names.f90", [f"use pmr, only: {name}" for name in names], [])
    assert compile_fortran(source, flags=FLAGS).exists()


def test_a_program_can_keep_its_own_names(compile_fortran, run, tmp_path):
    renames = "use pmr, library_status => pmr_status, library_cart => pmr_cart"
    statements = [
        "type(pmr_comm) :: pmr_cart; integer :: pmr_status",
        "call pmr_init(pmr_cart, pmr_status)",
        "print '(i0)', pmr_status, pmr_size(pmr_cart)",
    ]
    for use in renames, "use pmr, only: pmr_comm, pmr_init, pmr_size":
        source = write_program(tmp_path / f"own{len(use)}.f90", [use], statements)
        assert run(compile_fortran(source)).stdout == "0\n1\n"


def test_the_forms_beside_mpis_compile(compile_fortran, tmp_path):
    lines = (ROOT / "docs/from-mpi.md").read_text().splitlines()
    cells = [line.split("|")[4] for line in lines if line.count("|") == 5]
    forms = re.findall(r"`(pmr_\w+\([^`]*\))`", "".join(cells))
    elsewhere = ("pmr_rank", "pmr_size", "pmr_error_message", "pmr_comm_from_mpi")
    calls = [f"call {form}" for form in forms if not form.startswith(elsewhere)]
    assert len(calls) > 45
    declarations = [
        "type(pmr_comm) :: comm, part, copy, host, grid; type(pmr_connection) :: link",
        "type(pmr_window) :: window, windows(2); type(pmr_exchange) :: exchange, halo",
        "type(pmr_request) :: request, requests(2); type(pmr_status) :: status",
        "type(pmr_op) :: op; procedure(pmr_reduce_function), pointer :: function",
        "real(8), target :: a(2), b(2), x(2), in(2), out(2), values(2), u(3, 3), sum",
        "real(8), pointer :: p(:); logical :: done, found, periodic(2)",
        "integer :: color, key, dest, source, tag, index, peer, send_id, recv_id, root, rank",
        "integer :: axis, shift, lower, upper",
        "type(pmr_heap) :: heap, region; real(8), target :: place(2)",
        "type(pmr_comm) :: survivors; integer :: flags; integer, allocatable :: ranks(:)",
        "integer(8), target :: word; integer(8) :: bytes, value, old, expected",
        "integer, dimension(2) :: counts, in_counts, out_counts, locations, dims, coords",
    ]
    # There alone, status is an integer.
    calls = [call.replace("pmr_abort(comm, status", "pmr_abort(comm, 1") for call in calls]
    source = write_program(tmp_path / "forms.f90", ["use pmr"], [*declarations, *calls])
    assert compile_fortran(source, flags=(*FLAGS, "-O0", "-w"), module_flags=FLAGS).exists()


def test_dangerous_calls_do_not_compile(run, tmp_path):
    declarations = [
        "type(pmr_comm) :: world; type(pmr_connection) :: link; type(pmr_window) :: window",
        "type(pmr_exchange) :: exchange; type(pmr_request) :: request",
        "real, target, asynchronous :: a(4); integer :: ierr",
        "type(pmr_heap) :: heap; real(8), pointer :: p(:); integer(8), pointer :: n(:)",
    ]
    complaints = {
        "pmr_connect(world, 0, link, ierr)": "no specific subroutine",
        "pmr_send_window(link, 2*a, window)": "Non-variable expression",
        "pmr_send_window(link, a([1, 3]), window)": "vector subscript",
        "pmr_halo(world, a, exchange, ierr)": "use_keywords",
        "pmr_halo(world, a([1, 3]), exchange)": "vector subscript",
        "pmr_halo_start_arrays(exchange, [pmr_array(2*a)])": "pmr_array",
        "pmr_isend(world, 2*a, 0, 0, request)": "no specific subroutine",
        "pmr_persistent_allreduce(world, 2*a, a, pmr_sum, exchange)": "no specific subroutine",
        "pmr_heap_alloc(heap, p, 1, 4, ierr)": "no specific subroutine",
        "pmr_add(heap, p(1), 0.1, 0)": "no specific subroutine",
        "pmr_fetch_add(heap, n(1), 1, ierr, 0)": "no specific subroutine",
        "pmr_fetch_or(heap, p(1), 1d0, p(2), 0)": "no specific subroutine",
        "pmr_iput(heap, p, 2*p, 0)": "Non-variable expression",
        "pmr_put(heap, p([1, 3]), p(1:2), 0)": "vector subscript",
        "pmr_wait_until(heap, n(1), pmr_eq, 1, ierr)": "use_keywords",
    }
    check = ("gfortran", "-fsyntax-only")
    run(*check, ROOT / "fortran/pmr.f90", cwd=tmp_path)
    for call, complaint in complaints.items():
        source = write_program(tmp_path / "bad.f90", ["use pmr"], [*declarations, f"call {call}"])
        result = run(*check, source, cwd=tmp_path, env={"LC_ALL": "C"}, check=False)
        assert result.returncode == 1
        assert complaint in result.stderr


def test_generated_code_is_current(run):
    assert run(sys.executable, ROOT / "fortran/generate.py", "--check").stderr == ""


def test_descriptor_is_gfortrans_and_others_are_refused(compile_c, run):
    header = Path(run("gfortran", "-print-file-name=include/ISO_Fortran_binding.h").stdout.strip())
    program = compile_c(HERE / "descriptor_layout.c", flags=("-idirafter", header.parent))
    result = run(program, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "descriptor has version 2" in result.stderr
