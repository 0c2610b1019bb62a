"""`pmr run --debug` and the MPIR process table, with real gdb."""

import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from command_helpers import assert_gone, eventually, read_lines, state
from debugging import (
    DEBUGGED_C,
    RUN_TO_THE_END,
    attach,
    gdb_options,
    needs_yama_below,
    pid_in,
    read_commands,
    read_until,
)

pytestmark = [pytest.mark.once, needs_yama_below(2)]

TOTALS = ["rank 0 has 3", "rank 1 has 3"]
TABLE = "print MPIR_proctable[0]@MPIR_proctable_size"
ENTRY = re.compile(r'host_name = \w+ "(.*?)", executable_name = \w+ "(.*?)", pid = (\d+)')
# gdb then waits for a line, and like a user at its prompt does not look after the process.
PAUSE = "shell echo paused; read line"


@pytest.fixture(scope="module")
def program(compile_c):
    return compile_c(DEBUGGED_C, flags=("-O0",))


@pytest.fixture(scope="module")
def prefix(run):
    return Path(run("pmr", "config", "--prefix").stdout.removesuffix("\n"))


@pytest.fixture
def held(start):
    """held(ranks, count, *words): a job of two ranks, and the commands for the count that are held."""

    def start_job(ranks, count, *words, **options):
        job = start("pmr", "run", "-n", 2, "--debug", ranks, *words, **options)
        return job, read_commands(job, count)

    return start_job


def assert_succeeds(job):
    out, err = job.communicate(timeout=60)
    assert (job.returncode, sorted(out.splitlines()), err) == (0, TOTALS, "")


def tables(output):
    """Each table that gdb has printed, as (host, program, pid) by rank."""
    found = (ENTRY.findall(line) for line in output.splitlines())
    return [[(host, name, int(pid)) for host, name, pid in rows] for rows in found if rows]


def test_a_c_rank_is_held_before_main_and_steps_over_calls(held, run, program):
    job, commands = held("1", 1, "timeout", 60, program)  # a wrapper is not held in its place
    steps = "break main", "continue", "break add_up", "continue", "next", "next", "print total"
    seen = run(*attach(commands[1], *steps, *RUN_TO_THE_END)).stdout
    assert re.search(r"Breakpoint 1, main .*share=2.*\$1 = 3\n.*hit Breakpoint 3", seen, re.DOTALL)
    assert "received signal" not in seen and "New Thread" not in seen
    assert_succeeds(job)


@pytest.mark.slow
def test_a_fortran_rank_is_held_before_its_program(held, run, compile_fortran):
    job, commands = held("0", 1, compile_fortran(DEBUGGED_C.with_suffix(".f90")))
    steps = "break MAIN__", "continue", "break debugged.f90:10", "continue"
    steps += "break pmrcore_call", "continue", "backtrace"
    seen = run(*attach(commands[0], *steps)).stdout
    assert re.search(r"Breakpoint 1, debugged .* front_call.*debugged.f90:10", seen, re.DOTALL)
    assert_succeeds(job)


def test_a_python_rank_is_held_at_its_import_and_its_children_are_not(held, run):
    source = (
        "import pmr, subprocess, sys\n"
        "subprocess.run([sys.executable, '-c', 'import ctypes, sys; ctypes.CDLL(sys.argv[1])',"
        " pmr.__path__[0] + '/lib/libpmr.so.1'], check=True)\n"
        "comm = pmr.init()\n"
        "print('rank', comm.rank, 'has', comm.allreduce(comm.rank + 1))"
    )
    job, commands = held("0", 1, sys.executable, "-c", source)
    seen = run(*attach(commands[0], "break pmr_init", "continue", "backtrace 3")).stdout
    assert re.search(r"Breakpoint 1.* in pmr_init .* job_init", seen, re.DOTALL)
    assert_succeeds(job)


def test_backtraces_lead_out_of_go_to_the_line_that_called(held, start, run, program):
    job, commands = held("all", 2, program)
    laggard = start(
        *attach(commands[1], "break add_up", "continue", PAUSE, "continue"), stdin=subprocess.PIPE
    )
    sleeping = "break add_up", "continue", "break 'pmr/core/internal/ring.sleepWhile' thread 1"
    steps = *sleeping, "continue", "backtrace", "frame function main", "print count"
    seen = run(*attach(commands[0], *steps)).stdout
    assert re.search(r"#1 .*front_call.*add_up \(.*share=1\).*\$1 = 1\n", seen, re.DOTALL)
    laggard.communicate("\n", timeout=60)
    assert_succeeds(job)


def test_a_crash_in_the_direct_entry_shows_the_call(held, run, program):
    _, commands = held("0", 1, program, "-")
    seen = run(*attach(commands[0], "continue", "backtrace")).stdout
    assert re.search(r"SIGSEGV.*libpmr_core.*\n#1 .*libpmr.so.*main \(count=2", seen, re.DOTALL)


@pytest.mark.slow
def test_ranks_wait_for_a_stopped_one_past_every_limit(held, run, program):
    limits = {"PMR_PROVIDER": "tcp", "PMR_TCP_INTERFACE": "lo"}
    limits |= {"PMR_SILENCE_TIMEOUT": 2, "PMR_CONNECT_TIMEOUT": 1}
    job, commands = held("1", 1, "--survive", program, env=limits)
    wait = "shell sleep 4"
    run(*attach(commands[1], wait, "break add_up", "continue", wait, *RUN_TO_THE_END))
    assert_succeeds(job)


@pytest.mark.parametrize("language", ["c", "python"])
def test_ctrl_c_ends_a_held_job(held, program, language):
    words = [program] if language == "c" else [sys.executable, "-c", "import pmr; pmr.init()"]
    job, commands = held("0-1", 2, "--kill-after", "10m", *words)
    job.send_signal(signal.SIGINT)
    _, err = job.communicate(timeout=60)
    assert job.returncode == 128 + signal.SIGINT, err
    assert "still running" not in err
    assert_gone([pid_in(command) for command in commands.values()])


@pytest.mark.parametrize("words", [(), ("--survive", "timeout", "60")])
def test_ctrl_c_ends_a_job_whose_rank_sits_in_gdb(held, start, program, words):
    job, commands = held("1", 1, "--kill-after", "0.1", *words, program)
    gdb = start(*attach(commands[1], "break add_up", "continue", PAUSE), stdin=subprocess.PIPE)
    read_until(gdb, "paused")
    job.send_signal(signal.SIGINT)
    assert job.wait(60) == 128 + signal.SIGINT
    assert_gone([pid_in(commands[1])])
    gdb.communicate("\n", timeout=60)


def test_a_held_rank_stays_held_through_ctrl_z(held, run, program):
    job, commands = held("0", 1, program)
    job.send_signal(signal.SIGTSTP)
    eventually(lambda: state(job.pid) == state(pid_in(commands[0])) == "T", "the job is suspended")
    job.send_signal(signal.SIGCONT)
    eventually(lambda: state(pid_in(commands[0])) != "T", "the rank is resumed")
    assert " in wait_for_debugger" in run(*attach(commands[0], "backtrace", "continue")).stdout
    assert_succeeds(job)


def test_only_a_held_rank_admits_any_debugger_under_yama(held, run, program, tmp_path):
    traced = f'exec strace -f -qq -e trace=prctl -o {tmp_path}/$PMR_RANK "$0"'
    job, _ = held("1", 1, "sh", "-c", traced, program)  # strace counts as its debugger
    assert_succeeds(job)
    ptracers = [re.findall(r"SET_PTRACER, (\w+)", (tmp_path / r).read_text()) for r in "01"]
    assert ptracers == [[str(job.pid)], ["PR_SET_PTRACER_ANY"]]


def test_yama_may_ask_for_root_or_forbid_debugging(start, program):
    def start_under(scope):
        """In a mount namespace whose /proc only claims that scope."""
        claim = "mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama"
        claim += f' && echo {scope} >/proc/sys/kernel/yama/ptrace_scope && exec "$@"'
        job = "setpriv", "--bounding-set=-sys_ptrace", "pmr", "run", "-n", 1, "--debug", 0, program
        return start("unshare", "--map-root-user", "--mount", "sh", "-c", claim, "sh", *job)

    assert read_commands(start_under(2), 1)[0].startswith("sudo gdb -p ")
    refused = start_under(3)
    out, err = refused.communicate(timeout=60)
    assert (refused.returncode, out) == (1, "") and "ptrace_scope is 3" in err


def test_the_command_is_quoted_for_the_shell(held, run, program, prefix, tmp_path):
    folder = tmp_path / "it's $(a) `folder`; *"
    (folder / "pmr").mkdir(parents=True)
    for name in "libpmr.so.1", "libpmr_core.so", "pmr/backtraces.py":
        shutil.copy(prefix / "lib" / name, folder / name)
    (tmp_path / "lib").symlink_to(folder)  # the loader would split the name itself
    job, commands = held("0", 1, "-x", f"LD_PRELOAD={tmp_path}/lib/libpmr.so.1", program)
    assert shlex.split(commands[0])[-1] == str(folder / "pmr/backtraces.py")
    assert "pmr" in run(*attach(commands[0], "info unwinder", "continue")).stdout.split()
    assert_succeeds(job)


def test_a_rank_that_never_loads_pmr_is_not_held(launch):
    done = launch(2, "true", options=("--debug", "1"))
    assert re.fullmatch(r"pmr run: rank 1 was not held: .*libpmr.*\n", done.stderr)


def test_ranks_are_lists_and_ranges(launch):
    choices = {
        ("all",): "0-11",
        ("3",): "3",
        ("9, 0-2,1", "--debug", "010"): "0-2,9-10",
        ("1-10:3",): "1-10:3",
    }
    for words, shown in choices.items():
        done = launch(12, "true", options=("--dry-run", "--debug", *words))
        assert f"debug:  {shown}\n" in done.stdout


def test_bad_ranks_are_refused(launch):
    complaints = {
        "2": "no rank 2; the job's ranks go from 0 to 1",
        "0-999999999": "no rank 999999999",
        "1-0": "runs backwards",
        **dict.fromkeys(["", "-1", "0,,1", "0-1:0", "./solver"], "expected ranks such as"),
    }
    for ranks, complaint in complaints.items():
        done = launch(2, "echo", "ran", options=("--debug", ranks), check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert complaint in done.stderr


def start_under_gdb(start, prefix, commands, *words):
    """Does as a parallel debugger that starts the launcher, up to the first event."""
    first = "break MPIR_Breakpoint", "starti", "set var MPIR_being_debugged = 1", "continue"
    launcher = prefix / "bin/pmr", "run", "-n", 2, *words
    return start("gdb", *gdb_options(*first, *commands), "--args", *launcher, stdin=subprocess.PIPE)


def test_mpir_holds_the_ranks_for_a_debugger_that_starts_the_job(start, run, prefix, program):
    marks = "i_am_starter", "partial_attach_ok", "force_to_main", "ignore_queues", "debug_state"
    commands = *(f"print MPIR_{mark}" for mark in marks), "whatis MPIR_proctable", TABLE
    gdb = start_under_gdb(start, prefix, (*commands, PAUSE, "continue"), program)
    seen = read_until(gdb, "paused")
    assert re.findall(r"^\$\d = (\d+)$", seen, re.MULTILINE) == ["1"] * len(marks)
    assert re.search(r"type = \*?MPIR_PROCDESC", seen)
    (table,) = tables(seen)
    assert [row[:2] for row in table] == [(socket.gethostname(), str(program))] * 2

    # The launcher goes on once one rank of the two has a debugger.
    steps = "break main", "shell echo attached", "continue", "break add_up", "continue", "continue"
    ranks_gdb = start("gdb", "-p", table[1][2], *gdb_options(*steps))
    read_until(ranks_gdb, "attached")
    out, _ = gdb.communicate("\n", timeout=60)
    assert sorted(re.findall(r"rank \d has 3", out)) == TOTALS and "exited normally" in out
    assert re.search(r"1, main .*share=2", ranks_gdb.communicate(timeout=60)[0], re.DOTALL)


def test_mpir_names_the_programs_behind_wrappers_and_tells_of_an_abort(start, prefix, program):
    abort = "print MPIR_debug_state", "print MPIR_debug_abort_string"
    # One host's ranks are described at once, so the wrappers come first.
    commands = TABLE, "continue", TABLE, "continue", *abort, "continue"
    gdb = start_under_gdb(start, prefix, commands, "timeout", 60, program, "no more")
    seen, _ = gdb.communicate(timeout=60)
    first, second = ([name for _, name, _ in table] for table in tables(seen))
    assert (first, second) == (
        [str(Path(shutil.which("timeout")).resolve())] * 2,
        [str(program)] * 2,
    )
    assert re.search(r'\$3 = 2\n\$4 = \w+ "rank 1 aborted the job with status 7: no more"', seen)
    assert "exited with code 07" in seen


@needs_yama_below(1)
def test_mpir_serves_a_debugger_that_attaches_later(start, run):
    source = "import os, pmr, signal; pmr.init(); print(os.environ['PMR_RANK'], os.getpid())"
    job = start(
        "pmr", "run", "-n", 2, "timeout", 60, sys.executable, "-c", source + "; signal.pause()"
    )
    pids = [int(line.split()[1]) for line in read_lines(job, 2)]
    seen = run("gdb", "-p", job.pid, *gdb_options(TABLE, "print MPIR_debug_state")).stdout
    python = str(Path(sys.executable).resolve())
    assert tables(seen) == [[(socket.gethostname(), python, pid) for pid in pids]]
    assert "$2 = 1\n" in seen
    job.terminate()
    assert job.wait(60) == 128 + signal.SIGTERM
