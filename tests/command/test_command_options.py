"""The command line of `pmr run`, and `pmr config`."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from command_helpers import python

pytestmark = pytest.mark.once

CPUS = os.sched_getaffinity(0)


@pytest.fixture(scope="module")
def prefix(run):
    return Path(run("pmr", "config", "--prefix").stdout.removesuffix("\n"))


def test_each_rank_is_told_its_place(launch):
    done = launch(11, "sh", "-c", "echo $PMR_RANK/$PMR_SIZE", env={"PMR_RANK": 5, "PMR_SIZE": 6})
    assert sorted(done.stdout.split()) == sorted(f"{rank}/11" for rank in range(11))


def test_arguments_arrive_as_typed(launch):
    words = ["-n", "3", "--help", "--", "", "a b", "$HOME", "*", "'\"", "é"]
    done = launch(1, "printf", "[%s]", *words)
    assert done.stdout == "".join(f"[{word}]" for word in words)


def test_a_count_with_leading_zeros_is_decimal(launch):
    assert launch("010", "echo").stdout == "\n" * 10


def cpus_by_rank(launch, ranks, *options):
    done = launch(ranks, *python("print(*os.sched_getaffinity(0))"), options=options)
    return [set(map(int, line.split())) for line in done.stdout.splitlines()]


def test_cores_are_divided_when_there_are_enough(launch):
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    if len({Path(topology.format(cpu)).read_text() for cpu in CPUS}) < 2:
        pytest.skip("needs two cores")
    first, second = cpus_by_rank(launch, 2)
    assert first | second == CPUS
    assert not first & second


def test_ranks_are_unbound_on_request_or_when_cores_are_few(launch):
    assert cpus_by_rank(launch, 1) == [CPUS]
    assert cpus_by_rank(launch, 2, "--bind", "none") == [CPUS] * 2
    assert cpus_by_rank(launch, len(CPUS) + 1) == [CPUS] * (len(CPUS) + 1)


def test_cpus_per_rank_keeps_to_the_allowed_cpus(run, launch):
    assert [len(cpus) for cpus in cpus_by_rank(launch, 1, "--cpus-per-rank", 1)] == [1]
    show = python("print(*os.sched_getaffinity(0))")
    done = run("taskset", "-c", max(CPUS), "pmr", "run", "-n", 1, "--cpus-per-rank", 1, *show)
    assert done.stdout == f"{max(CPUS)}\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("run echo", 2, "number of ranks"),
        ("run -n 2", 2, "no program"),
        ("run -n 0 echo", 2, "1 or more"),
        ("run -n -1 echo", 2, "1 or more"),
        ("run -n two echo", 2, "whole number"),
        ("run -np 2 echo", 2, "write -n"),
        ("run -n 1000000000 echo", 2, "from 1 to 4096"),
        ("run -n 99999999999999999999 echo", 2, "out of range"),
        ("run -n 1 --bind socket echo", 2, "cores or none"),
        ("run -n 2 --cpus-per-rank 9223372036854775807 echo", 2, "do not fit"),
        ("run -n 1 --cpus-per-rank 1 --bind none echo", 2, "give one of them"),
        ("run -n 2 no-such-program", 127, "not found in PATH"),
        ("run -n 2 A=1 true", 127, "write -x before it"),
        ("run -n 2 ./missing", 127, "no such file"),
        ("run -n 2 headless", 127, "write ./headless"),
        ("run -n 2 heat.py", 127, "write python heat.py"),
        ("run -n 2 'python heat.py'", 127, "leave out the quotes"),
        ("-n 2 python heat.py", 2, "write `pmr run -n 4 PROGRAM`"),
        ("run -n 2 ./plain", 126, "chmod +x"),
        ("run -n 2 ./headless", 126, "#! line"),
        ("run -n 2 ./windows", 127, "interpreter is missing"),
        ("run -n 2 /", 126, "is a directory"),
        ("rnu", 2, "Did you mean"),
        ("config", 2, "--cflags"),
        ("config --prefix --libs", 2, "alone"),
    ],
)
def test_bad_input_is_refused_once(run, tmp_path, words, status, message):
    scripts = [("plain", "", 0o644), ("headless", "", 0o755), ("windows", "#!/bin/sh\r\n", 0o755)]
    for name, head, mode in [*scripts, ("heat.py", "", 0o644)]:
        (tmp_path / name).write_text(head + "echo ran\n")
        (tmp_path / name).chmod(mode)
    done = run("pmr", *shlex.split(words), cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.count(message) == 1, done.stderr


@pytest.mark.parametrize("words", ["info", "run -n 3 true"])
def test_bad_settings_are_refused_once(run, words):
    for env, message in ({"PMR_SIMD": "sse"}, "auto or portable"), ({"PMR_DEBGU": 1}, "PMR_DEBUG?"):
        done = run("pmr", *words.split(), env=env, check=False)
        assert done.returncode != 0
        assert done.stderr.count(message) == 1


def test_too_few_descriptors(run):
    done = run("sh", "-c", "ulimit -n 64; pmr run -n 32 echo ran", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "ulimit -n" in done.stderr
    # A low soft limit is no obstacle, and the ranks keep it.
    done = run("sh", "-c", "ulimit -Sn 64; pmr run -n 32 sh -c 'ulimit -Sn'")
    assert done.stdout == "64\n" * 32


def test_ranks_inherit_only_the_way_to_the_launcher(launch):
    assert launch(1, "printenv", "PMR_LAUNCHER_FD").stdout == "10\n"
    assert sorted(launch(3, "ls", "/proc/self/fd").stdout.split()) == sorted([*"0123", "10"] * 3)


def test_the_version_is_the_headers(run, prefix):
    version = re.search(r'PMR_VERSION "(.+)"', (prefix / "include/pmr.h").read_text())[1]
    assert run("pmr", "--version").stdout == f"pmr {version}\n"
    assert run("pmr", "info").stdout.startswith(f"pmr {version} ")


def test_config_names_files_that_exist(run):
    sources = shlex.split(run("pmr", "config", "--fortran", "--mpi").stdout)
    assert [Path(source).name for source in sources] == ["pmr.f90", "pmr_mpi.f90"]
    assert all(Path(source).is_file() for source in sources)
    assert shlex.split(run("pmr", "config", "--fortran").stdout) == sources[:1]
    assert list(Path(run("pmr", "config", "--cmake-dir").stdout.strip()).glob("*onfig.cmake"))


def test_config_follows_a_move_to_an_awkward_folder(run, prefix, tmp_path):
    moved = tmp_path / "Ada's tools, $new"
    for folder in "bin", "include", "lib":
        shutil.copytree(prefix / folder, moved / folder)
    (tmp_path / "link").symlink_to(moved / "bin/pmr")
    (tmp_path / "a.c").write_text("#include <pmr.h>\nint main(void) { return !pmr_version(); }\n")
    script = 'eval "cc a.c $(./link config --cflags --libs)" && ./a.out && ldd a.out'
    assert f"{moved}/lib/libpmr.so.1" in run("sh", "-c", script, cwd=tmp_path).stdout
    assert run(tmp_path / "link", "config", "--prefix").stdout == f"{moved}\n"
