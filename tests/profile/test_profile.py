"""`pmr run --profile`: what it counts, and where it says that the calls were."""

import re
import shlex
import shutil
import sys

import pytest
from profiles import HERE, at, line_of, load


@pytest.fixture
def profiled(launch, path):
    """profiled(*program): the ranks of a job's profile, and its output."""

    def run_job(*program, ranks=2, **options):
        done = launch(ranks, *program, options=("--profile", path), **options)
        return load(path)["ranks"], done.stdout

    return run_job


@pytest.mark.once
@pytest.mark.parametrize("source", ["slowed.py", "slowed.f90", "slowed.c"])
def test_the_slowed_rank_and_the_line_are_named(
    source, profiled, path, run, compile_c, compile_fortran
):
    compiler = compile_c if source == "slowed.c" else compile_fortran
    python = sys.executable, HERE / source
    ranks, _ = profiled(*(python if source == "slowed.py" else [compiler(HERE / source)]), ranks=3)

    verdict = " ".join(run("pmr", "report", path).stdout.split("\n\n")[1].split())
    assert re.search(r"\b[Rr]ank 1\b", verdict), verdict
    assert not re.search(r"\b[Rr]anks? [02]\b", verdict), verdict
    assert f"{source}:{line_of(source, 'sum')}" in verdict
    for rank in ranks:
        sums, halos = at(rank["calls"], "sum", source), at(rank["calls"], "halo", source)
        assert rank["state"] == "finished"
        assert (sums["count"], sums["bytes"], halos["count"], halos["bytes"]) == (10, 80, 10, 160)
        assert sums["min_ns"] <= sums["total_ns"] / 10 <= sums["max_ns"]
        assert at(rank["calls"], "hidden", source) is None
        assert sums["total_ns"] < rank["communicating_ns"] <= rank["elapsed_ns"]
        assert [(w["kind"], w["transfers"]) for w in rank["windows"]] == [("halo", 10)]
    assert ranks[1]["elapsed_ns"] - ranks[1]["communicating_ns"] > 0.29e9


@pytest.mark.once
@pytest.mark.slow
def test_a_line_is_found_behind_an_inlined_module(profiled, compile_fortran):
    source = "slowed.f90"
    program = compile_fortran(HERE / source, flags=("-flto", "-gdwarf-4", "-Wno-error"))
    (rank,), _ = profiled(program, ranks=1)
    assert [at(rank["calls"], name, source)["count"] for name in ("halo", "sum")] == [10, 10]


@pytest.mark.parametrize("provider", ["shm", "tcp"])
def test_windows(provider, profiled, cases):
    ranks, _ = profiled(cases, "windows", env={"PMR_PROVIDER": provider, "PMR_TCP_INTERFACE": "lo"})
    for rank in ranks:
        other = 1 - rank["rank"]
        send, recv, both = (
            at(rank["windows"], name) for name in ("send window", "recv window", "exchange")
        )
        assert [(w["kind"], w["peer"], w["transfers"], w["bytes"]) for w in (send, recv, both)] == [
            ("send", other, 5, 200_000),
            ("recv", other, 5, 200_000),
            ("exchange", -1, 3, 3 << 16),
        ]
        assert send["init_ns"] == 0 < min(recv["init_ns"], recv["post_ns"], both["wait_ns"])
        assert abs(send["post_ns"] - at(rank["calls"], "post")["total_ns"]) < 10
        assert abs(recv["wait_ns"] - at(rank["calls"], "wait")["total_ns"]) < 10
        if provider == "shm":
            assert 0 < send["copy_ns"] and 0 < recv["copy_ns"] and 0 < both["copy_ns"]
        moved = [at(rank["calls"], name)["bytes"] for name in ("post", "wait", "run")]
        assert moved == [200_000, 200_000, 3 << 16]
        (sent,) = rank["sent"]
        assert (sent["to"], sent["provider"]) == (other, provider)
        assert 0 <= sent["bytes"] - 200_000 - (3 << 16) < 100  # the split sends a little too


def test_each_call_has_its_bytes(profiled, cases):
    lines = enumerate((HERE / "cases.c").read_text().splitlines(), 1)
    expected = {
        n: (1, int(m[1])) for n, line in lines if (m := re.search(r"bytes: (\d+) \*", line))
    }
    for rank in profiled(cases, "bytes")[0]:
        found = {row.get("line"): (row["count"], row.get("bytes", 0)) for row in rank["calls"]}
        assert {line: found.get(line) for line in expected} == expected
        assert at(rank["calls"], "nested") is None


def test_traffic_counts_while_profiling_is_on(profiled, cases):
    ranks, _ = profiled(cases, "traffic", env={"PMR_PROVIDER": "shm"})
    sent = [[(row["to"], row["provider"], row["bytes"]) for row in rank["sent"]] for rank in ranks]
    assert sent == [[(1, "shm", 1300)], [(0, "shm", 20)]]


@pytest.mark.once
def test_pauses(profiled, cases):
    ranks, output = profiled(cases, "flood", env={"PMR_MESSAGE_POOL": "1M"})
    pauses = [(r["rank"], r.get("pauses_suffered", 0), r.get("pauses_imposed", 0)) for r in ranks]
    assert pauses == sorted(tuple(map(int, line.split())) for line in output.splitlines())
    assert pauses[0][1] > 0 and pauses[1][2] > 0


def test_threads_lose_no_count(profiled, cases):
    (rank,), _ = profiled(cases, "threads", ranks=1)
    assert at(rank["calls"], "thread's post")["count"] == 3 * 4 * 20 * 100
    assert at(rank["windows"], "thread's window")["transfers"] == 3 * 4 * 20 * 100
    assert rank["communicating_ns"] <= rank["elapsed_ns"]


@pytest.mark.once
def test_memory_does_not_grow(profiled, cases):
    _, output = profiled(cases, "churn", ranks=1)
    (heap, record), (later_heap, later_record) = (map(int, x.split()) for x in output.splitlines())
    assert later_record - record < 4096  # the compiler may have copied the loop
    assert later_heap - heap < 32 << 10  # a watch for each of 1000 windows would be 150 KB


@pytest.mark.once
def test_the_profiler_listed_twice_counts_twice(profiled, cases, path):
    outer, _ = profiled(cases, "windows", env={"PMR_TOOLS": "profile:profile"})
    inner = load(path.with_name("profile.2.json"))["ranks"]
    first, second = (at(ranks[0]["calls"], "post") for ranks in (outer, inner))
    assert first["count"] == second["count"] == 5


@pytest.mark.once
def test_bad_input_is_refused_as_without_a_tool(launch, compile_c, tmp_path):
    source = HERE.parent / "c/bad_input.c"
    program = compile_c(source, flags=("-ldl",))  # as tests/c does, so it is compiled once
    for case in re.findall(r"^(?:BARE_)?CASE\w*\((\w+)", source.read_text(), re.MULTILINE):
        launch(2, program, case, env={"PMR_TOOLS": "profile"}, cwd=tmp_path)


@pytest.mark.once
def test_a_rank_behind_a_wrapper_that_runs_two_programs_and_closes_descriptors(profiled, cases):
    twice = "import subprocess, sys; [subprocess.run(sys.argv[1:], check=True) for _ in range(2)]"
    ranks, _ = profiled(sys.executable, "-c", twice, cases, "windows")
    assert [at(rank["calls"], "post")["count"] for rank in ranks] == [10, 10]


@pytest.mark.once
def test_without_lines_a_site_has_its_function_and_offset(profiled, cases, run, tmp_path):
    program = shutil.copy(cases, tmp_path)
    run("strip", "--strip-debug", program)
    (rank,), _ = profiled(program, "threads", ranks=1)
    row = next(row for row in rank["calls"] if row["call"] == "window_post")
    assert re.fullmatch(r"send_often\+0x[0-9a-f]+", row["function"])
    assert (row["object"], "line" in row) == (program, False)
    found = run("addr2line", "-e", cases, hex(row["address"])).stdout
    assert re.search(r"cases\.c:(\d+)", found)[1] == str(line_of("cases.c", "thread's post"))


@pytest.mark.once
@pytest.mark.parametrize("level", [pytest.param("-O0", marks=pytest.mark.slow), "-O2"])
def test_under_mpirun_with_calls_inlined_from_the_headers(level, mpi, compile_c, run, tmp_path):
    folder, path = tmp_path / "my records", tmp_path / "profile.json"
    flags = level, *run("pmr", "config", "--compat").stdout.split()
    program = compile_c(HERE / "compat.c", flags=flags, mpi=mpi)
    for ranks in (3, 2):  # the second run replaces the first
        mpi.launch(ranks, program, env={"PMR_TOOLS": "profile", "PMR_RECORDS": folder})
    assert f"compat.c:{line_of('compat.c', 'wait')}" in run("pmr", "report", folder).stdout
    run("pmr", "report", folder, "--json", path)
    ranks = load(path)["ranks"]
    assert [at(rank["calls"], "wait", "compat.c")["count"] for rank in ranks] == [4, 4]
    assert [at(rank["windows"], "window", "compat.c")["peer"] for rank in ranks] == [1, 0]


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_sites_in_cpp_lie_outside_its_library(level, mpi, compile_once, run, tmp_path):
    source, path = "compat.cpp", tmp_path / "profile.json"
    flags = shlex.split(run("pmr", "config", "--cflags", "--libs").stdout)
    folder = compile_once(f"mpicxx.{mpi.name}", "-g", level, HERE / source, *flags, "-o", "compat")
    mpi.launch(2, folder / "compat", env={"PMR_TOOLS": "profile", "PMR_RECORDS": tmp_path})
    run("pmr", "report", tmp_path, "--json", path)
    for rank in load(path)["ranks"]:
        kinds = [at(rank["windows"], name, source)["kind"] for name in ("vector", "unique")]
        calls = [at(rank["calls"], name, source)["call"] for name in ("post", "free")]
        assert (kinds, calls) == (["send", "recv"], ["window_post", "window_free"])


@pytest.mark.once
def test_a_folder_of_damaged_records_is_refused(cases, run, tmp_path):
    assert "holds no records" in run("pmr", "report", tmp_path, check=False).stderr
    run(cases, "threads", env={"PMR_TOOLS": "profile"}, cwd=tmp_path)
    (record,) = (tmp_path / "pmr-records").iterdir()
    record.write_bytes(record.read_bytes()[:1000])
    done = run("pmr", "report", record.parent, check=False)
    assert done.returncode == 1
    assert f"{record}: it is cut short or damaged" in done.stderr


@pytest.mark.once
def test_a_folder_that_cannot_be_made_fails_init(cases, run, tmp_path):
    settings = {"PMR_TOOLS": "profile", "PMR_RECORDS": tmp_path / "no/such"}
    assert "set PMR_RECORDS to a folder" in run(cases, env=settings, check=False).stderr


@pytest.mark.once
def test_a_rank_s_child_does_not_replace_the_job_s_records(cases, launch, run, tmp_path):
    source = (
        "import pmr, subprocess, sys; comm = pmr.init()\n"
        "if comm.rank == 1: subprocess.run(sys.argv[1:], check=True)\n"
        "comm.barrier()"
    )
    settings = {"PMR_TOOLS": "profile", "PMR_RECORDS": tmp_path}
    launch(2, sys.executable, "-c", source, cases, env=settings)
    assert "2 ranks" in run("pmr", "report", tmp_path).stdout
    assert sorted(file.name for file in tmp_path.iterdir()) == ["profile.0", "profile.1"]
