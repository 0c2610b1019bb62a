"""What the manual's examples need, beyond what they say themselves.

A new example runs without an entry here if it is a whole program, or a command that works on the
files in stand_ins/ and on a cluster of two hosts.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """For the block of `page` that has `phrase` in it."""

    page: str = ""
    phrase: str = ""
    file: str | None = None  # the name by which the page's commands know it
    ranks: int | None = None  # if it, or what it prints, needs a certain number
    options: tuple = ()  # for pmr run
    before: str = ""  # what a fragment leaves out
    after: str = ""
    prints: tuple | None = None  # lines in any order; or write `prints LINE` in its comments


RING = ("0 got 2", "1 got 0", "2 got 1")
TASKS = ("rank 1 sent 1", "rank 2 sent 2")
DEAD_HOLDER = """\
import os, signal, pmr
comm = pmr.init()
heap = comm.heap(64)
lock = heap.zeros(1, dtype="i8")
if comm.rank == 1:
    heap.lock(lock, 0)
    comm.send(1, 0)
    os.kill(os.getpid(), signal.SIGKILL)
comm.probe(1)
def repair():
    print("repaired")
"""

PROGRAMS = (
    Program("README.md", "grid.halo", None, 4, prints=tuple(f"{r} 6144.0" for r in range(4))),
    Program("c.md", "pmr_exchange_create", "ring.c"),
    Program("compat.md", "pMR_CreateConnection", "ring.c", 3, prints=RING),
    Program("compat.md", "pMR::Communicator", "ring.cpp", 3, prints=RING),
    Program(
        *("failures.md", "comm.shrink()", None, 3, ("--survive",)),
        prints=tuple(f"rank {2 * i} is now {i} of 2, and the sum is 2" for i in range(2)),
    ),
    Program("fortran.md", "program guest", "guest.f90"),
    Program("install.md", "find_package", "CMakeLists.txt"),
    Program("messages.md", "comm.probe", ranks=3, prints=TASKS),
    Program("messages.md", "pmr_isend", ranks=3, prints=TASKS),
    Program("messages.md", "program tasks", ranks=3, prints=TASKS),
    Program("one-sided.md", "heap.fetch_add", ranks=3, prints=("0 1 2",)),
    Program("one-sided.md", "pmr_fetch_add", ranks=3, prints=("0", "1", "2")),
    Program("one-sided.md", "repair()", None, 2, ("--survive",), DEAD_HOLDER, prints=("repaired",)),
    Program("openshmem.md", "shmem_long_p", "ring.c", 3, prints=tuple(f"PE {r}" for r in RING)),
    Program("traces.md", "step < 5010", before="import pmr\nstep = 5000\n"),
    Program("tools.md", "PMR_TOOL(", ranks=2, prints=("tool 0 saw 1 barriers",) * 2),
    Program(
        *("tutorial-fortran.md", "program heat", None, 4),
        prints=("2 x 2 ranks: heat 1000.000, hottest cell 3.963994",),
    ),
)


def recipe_of(block):
    found = (one for one in PROGRAMS if one.page == block.page and one.phrase in block.text)
    return next(found, Program())


# What a page's commands expect to find, other than its own programs and the stand-ins.
PREPARATIONS = {
    "hosts.md": "printf 'host0:2\\nhost1:2\\n' >hosts",
    "mpi.md": "rm solver; mpicc with_mpi.c $(pmr config --cflags --libs) -o solver",
    "openshmem.md": "rm program; cp ring.c program.c; echo 'program:' >Makefile",
}


@dataclass(frozen=True)
class Change:
    """A substitution in each line of a command. Those that match are made in order."""

    pattern: str
    replacement: str = r"\g<0>"
    tested_by: str | None = None  # the file that does what the replacement only checks
    shows: str | None = None  # a pattern for the output, where that differs from run to run

    def apply(self, script):
        return re.sub(self.pattern, self.replacement, script, flags=re.MULTILINE)


# The functions are those of stand_ins/functions.sh.
CHANGES = (
    # The cluster has the hosts host0 and host1, on the interface net0, and few cores.
    Change(r"(?<=^mpirun --host )\S+", "localhost:2"),
    Change(r"(?<=^mpiexec )-hosts \S+", "-n 2"),
    Change(r"--hosts a(:\d+)?,b\b", r"--hosts host0\1,host1"),
    Change(r"\bn01(:\d+)?,n02\b", r"host0\1,host1"),
    Change(r"\bib0\b", "net0"),
    Change(r"-n \d\d+\b", "-n 4"),
    Change(r"--cpus-per-rank \d+", "--cpus-per-rank 1"),
    Change(r"^pmr run (?=\S+( \w+\.py)? +#.*allocation)", r"salloc --nodes=2 --ntasks=2 \g<0>"),
    Change(r"\A(#!.*\n)?#(SBATCH|PBS|BSUB) (.*\n)+", r"submit_to_\2 <<'END'\n\g<0>END\n"),
    Change(r"^(ssh|srun) .* /path/to/pmr agent.*", r"launcher_runs '\g<0>'"),
    # Events that a page describes.
    Change(r"^pmr run --survive(?= --hosts)", r"\g<0> -x SOLVER_KILLS=2"),
    Change(
        r"examples/survive.py --kill",
        shows=r"(?s)(?=.*rank 2 was killed).*lost \[2\]; 3 go on from step 200.*checksum=2\.885139398",
    ),
    Change(
        r"^pmr run .*--debug 0,3 .*",
        r"until_it_says 'is held' 2 \g<0>",
        shows=r"(?s)(?=.*rank 0 on host0 is held; attach with: ).*rank 3 on host1 is held.* ssh -t host1 gdb -p ",
    ),
    Change(
        r"^gdb -p \d+",
        r'start_a_stuck_job; gdb -p "$stuck_rank"',
        shows=r"(?s)recv.* main .*solver.c",
    ),
    Change(
        r"^gdb --args",
        shows=r'\$1 = {{host_name = .*,\s+executable_name = .*solver", pid = \d+}, {',
    ),
    Change(
        r"^pmr stacks$",
        r"start_a_stuck_job; \g<0>",
        shows="Deadlock: rank 0 waits for rank 1, which waits for rank 0.",
    ),
    Change(
        r"^pmr top$",
        r"start_a_stuck_job; \g<0> --count 1",
        shows=r"RANK +PID +WAITING +MESSAGES/S +SENT/S +FETCHED/S +PAUSES/S +VIA +HOST +STATE",
    ),
    # Benchmarks are cut short.
    Change(r"pmr bench pingpong --sizes", shows=r"(?s)pingpong over shm.* 8 .* 4KiB .* 1MiB "),
    Change(r"\bpmr bench\b", "pmr bench --time 1ms"),
    Change(r"^go (test .*-benchtime) \d+x", r'go -C "$CHECKOUT" \1 1x | grep ^Benchmark'),
    Change(r"^python (bench/\w+\.py)", r"accepts \1", "tests/bench"),
    Change(r"^make bench BENCH='(.*)'", r"accepts bench/run.py \1", "tests/bench"),
    Change(r"^tests/faults/campaign.py", r"accepts \g<0>", "tests/faults/test_campaign.py"),
    # The cluster reaches no package archive, and the pmr on PATH stands for what these install.
    Change(r"^make(?= [a-z])", 'make --dry-run -C "$CHECKOUT"', ".ci/run"),
    Change(r"^(python3 -m venv .*&& )?\. \S*venv/bin/activate", "true", "tests/packaging"),
    Change(r"^pip (install|wheel) .*", "true", "tests/packaging/test_pip_install.py"),
    Change(r"^python tests/testbeds/guest.py.*", "true", "tests/network/test_verbs.py"),
    Change(r"^cmake .*build/arm64.*", "true", "tests/packaging/test_cross_compile.py"),
    Change(r"^python tests/testbeds/", 'python "$CHECKOUT"/tests/testbeds/'),
    Change(r"^cmake -B asan", r'\g<0> -S "$CHECKOUT"'),
    Change(
        r"^cmake -S \. (-B build/release)",
        r'cmake -S "$CHECKOUT" \1 -DPMR_GO_FROM="$(pmr config --prefix)"',
    ),
    # Otherwise bash -e would overlook a failure of the first command.
    Change(" && ", "; "),
)
