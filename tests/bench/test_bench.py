"""The benchmark's table, statistics and checks. No test here depends on a time."""

import importlib
import json
import re
import sys
from itertools import permutations
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BENCH = HERE.parents[1] / "bench"
COMMAND = (sys.executable, BENCH / "run.py")

pytestmark = pytest.mark.once


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    return importlib.import_module


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


def row_named(load, name):
    return next(row for row in load("rows").ROWS if row.name == name)


@pytest.mark.slow
def test_every_row_runs_and_is_reported(run, load, tmp_path):
    markdown, figures = tmp_path / "table.md", tmp_path / "figures.json"
    # The larger size is no whole number of the bare loop's pieces.
    options = ("--sizes", 8, 20000, "--seconds", 0, "--markdown", markdown, "--json", figures)
    text = run(*COMMAND, *options, "--many-ranks", 5, timeout=600).stdout
    figures = json.loads(figures.read_text())["figures"]

    judged = [figure for figure in figures if figure["target"]]
    assert {figure["row"] for figure in judged} == {row.name for row in load("rows").ROWS}
    assert all(
        figure["value"] > 0
        for figure in figures
        if figure["size"] and "added" not in figure["label"]
    )
    halo = [(f["label"].split()[0], f["size"]) for f in figures if f["row"] == "halo"]
    labels = ("C", "pmr,", "pmr", "Open", "MPICH")
    assert halo == [(label, size) for label in labels for size in (8, 20000)]

    misses = sum(figure["missed"] for figure in figures)
    for table in (text, markdown.read_text()):
        assert len(re.findall(r"\d!", table)) == misses
        assert f"{len(judged) - misses} of {len(judged)} targets met" in table
        assert all(figure["label"] in table for figure in judged)
    assert re.search(r"^Bytes +target +8 +20000$", text, re.MULTILINE)
    table = [line for line in markdown.read_text().splitlines() if line.startswith("|")]
    assert {line.count("|") for line in table} == {7}


def test_descriptors_and_memory_follow_the_peers_not_the_job(run, kept):
    options = ("--rows", "footprint", "--peers", "mpich", "--keep", kept)
    text = run(*COMMAND, *options, timeout=300).stdout
    assert "128 ranks / 13" in text
    assert "2 of 2 targets met" in text


def test_pmr_alloc_buffers_are_raced_and_named(run, kept):
    rows = ("--rows", "halo", "halo-3d", "alltoallv", "python-allreduce", "python-scatter")
    options = ("--sizes", "64Ki", "--seconds", 0, "--peers", "mpich", "--pmr-alloc")
    text = run(*COMMAND, *rows, *options, "--keep", kept, timeout=300).stdout
    assert "pmr on pmr_alloc buffers" in text
    assert "of 6 targets met" in text


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("allreduce", "element 104 of 512 is -1"),
        ("gather", "element 104 of 512 is -1"),
        ("put", "element 104 of 512 is -1"),
        ("get", "element 104 of 512 is -1"),
        ("minloc", "element 100 of 512 is -1"),
        ("halo-3d-corners", "element 5831 of 5832 is -1"),
    ],
)
def test_one_wrong_cache_line_fails_the_run(run, compile_c, kept, row, complaint):
    fault = compile_c(HERE / "late_fault.c", flags=("-shared", "-fPIC", "-ldl"))
    options = ("--rows", row, "--sizes", "4Ki", "--seconds", 0, "--peers", "mpich", "--keep", kept)
    result = run(*COMMAND, *options, env={"LD_PRELOAD": fault}, check=False, timeout=300)
    assert result.returncode == 1
    assert f"wrong result from pmr: {complaint}" in result.stderr
    assert result.stdout == ""


def test_contenders_run_in_every_order(run, compile_c):
    method = BENCH / "method"
    result = run(compile_c(HERE / "turns.c", *method.glob("*.c"), flags=(f"-I{method}",)))
    assert [len(times) for times in json.loads(result.stdout)["seconds"].values()] == [24, 24, 24]
    # A block is two calls: its lead-in, and the timed part.
    blocks = result.stderr[-36::2]
    assert {tuple(blocks[k : k + 3]) for k in range(0, 18, 3)} == set(permutations("abc"))


def test_ratios_are_taken_round_by_round(load):
    # The ratio of the two medians would be 2.
    assert load("figures").median_ratio([3, 20, 300], [1, 10, 100]) == 3


def test_the_faster_peer_is_the_one_with_the_lower_ratio(load):
    races = {
        "slow peer, fast moment": {"mpi": [3e-6], "pmr": [1e-6], "bare": [1e-6]},
        "fast peer, slow moment": {"mpi": [6e-6], "pmr": [4e-6], "bare": [2e-6]},
    }
    lines = row_named(load, "halo").lines({8: races})
    assert [line.figures[0].value for line in lines] == pytest.approx([1.5, 4, 2, 3, 1.5])
    assert [line.figures[0].missed for line in lines] == [True, False, True, False, False]


def test_the_faster_form_stands_for_mpi(load):
    race = {"mpi": [3, 30], "mpi sendrecv": [2, 20], "pmr": [1, 10], "bare": [1, 1]}
    assert load("measure").with_best_form(race)["mpi"] == [2, 20]


def test_only_the_worst_tcp_size_has_the_lower_bound(load):
    leads = {8: 0.95, 64: 0.92, 256: 1.0}
    races = {size: {"peer": {"mpi": [lead], "pmr": [1]}} for size, lead in leads.items()}
    ratios = row_named(load, "tcp-pingpong").lines(races)[0]
    assert [figure.missed for figure in ratios.figures] == [True, False, False]


def test_the_time_added_to_libfabric_is_half_a_round_trips(load):
    race = {"pmr": [1.8e-6, 2.7e-6, 9e-6], "libfabric": [1e-6, 2e-6, 3e-6]}
    [added] = row_named(load, "ofi-pingpong").lines({8: {"peer": race}})[0].figures
    assert added.value == pytest.approx(0.4)
    assert added.missed


def test_a_network_row_refuses_another_provider(run, load, tmp_path):
    peer = load("peers").find_peer("mpich", tmp_path)
    programs = load("programs")
    race = programs.c_race(programs.Workshop("pmr", tmp_path), peer)
    words = (*peer.mpirun(2), *race.command, 0, 0, "heap", "tcp-halo", 8)
    result = run(*words, env=peer.family.variables | {"PMR_PROVIDER": "shm"}, check=False)
    assert result.returncode != 0
    assert "meant to measure tcp, and pmr uses shm" in result.stderr


@pytest.mark.parametrize(
    ("row", "size", "met", "missed"),
    [
        ("halo", 8, 2.0, 1.99),
        ("halo", 32, 1.7, 1.69),
        ("halo", 256, 1.7, 1.69),
        ("halo", 1024, 1.0, 0.99),
        ("pingpong", 16 << 20, 0.95, 0.94),
        ("tagged-pingpong", 8, 1.0, 0.99),
        ("alltoallv", 16 << 20, 0.9, 0.89),
        ("put", 1 << 20, 1.0, 0.99),
        ("python-fetch-add", 8, 2.0, 1.99),
        ("fortran-halo", 8, 1.1, 1.11),
    ],
)
def test_each_size_has_its_target(load, row, size, met, missed):
    target = row_named(load, row).target(size)
    assert target.is_met(met)
    assert not target.is_met(missed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--sizes", "12"), "not a multiple of 8"),
        (("--sizes", "32Mi"), "from 8 to 16Mi"),
        (("--seconds", "nan"), "not a number of seconds"),
        (("--many-ranks", "2"), "from 3 to 4096"),
        (("--edges", "3"), "invalid choice"),
        (("--rows", "hallo"), "invalid choice"),
        (("--json", "missing/figures.json"), "cannot write"),
        (("--peers", "missing"), "missing/bin/mpicc"),
        (("--pmr", "missing"), "missing/bin/pmr"),
        (("--rows", "python-float", "--sizes", "64"), "nothing was measured"),
    ],
)
def test_bad_options_are_refused(run, tmp_path, options, message):
    result = run(*COMMAND, *options, cwd=tmp_path, check=False)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
