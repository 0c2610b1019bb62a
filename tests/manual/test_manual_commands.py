"""Every command in the manual, page by page, on a test bed from which no other host can be reached."""

import contextlib
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import openssh
import pytest
import slurm
from manual_pages import PAGES, ROOT, commands
from manual_recipes import CHANGES, PREPARATIONS, recipe_of
from sites import Site

pytestmark = pytest.mark.once

STAND_INS = Path(__file__).parent / "stand_ins"
CHEAP = ("tutorial-python.md", "tutorial-c.md")
NEEDS_DAEMONS = re.compile(r"host0|--hostfile|\b(srun|salloc|ssh|submit_to_\w+)\b")


@pytest.fixture(scope="module")
def laptop():
    with contextlib.ExitStack() as stack:
        yield Site(stack, 1, login=False)


@pytest.fixture(scope="module")
def cluster():
    with contextlib.ExitStack() as stack:
        site = Site(stack, 2)
        openssh.start(site)
        slurm.start(site)
        yield site


def adapt(command):
    """The script to run, and the pattern of its output if the page's own will not do."""
    script, shows = command.text, None
    for change in CHANGES:
        if re.search(change.pattern, script, re.MULTILINE):
            script, shows = change.apply(script), change.shows or shows
    return script, shows


def furnish(folder, page, solver):
    shutil.copytree(STAND_INS, folder, dirs_exist_ok=True)
    for name in "bench", "examples", "notebooks", "tests":
        (folder / name).symlink_to(ROOT / name)
    for name in "solver", "program", "hybrid":
        (folder / name).symlink_to(solver)
    (folder / "job.py").symlink_to("solver.py")
    for block in page.blocks:
        if name := block.saved_as or recipe_of(block).file:
            (folder / name).write_text(block.text)


def mpi_commands(folder, find_mpi):
    """Open MPI's mpirun and compilers, and MPICH's mpiexec, kept to loopback."""
    mpis = {"mpirun": find_mpi("openmpi"), "mpiexec": find_mpi("mpich")}
    words = {name: mpi.mpirun(0)[:-2] for name, mpi in mpis.items()}
    words |= {name: [f"{name}.openmpi"] for name in ("mpicc", "mpicxx", "mpifort")}
    for name, command in words.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / name).chmod(0o755)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in CHEAP else pytest.mark.slow)
        for name, page in PAGES.items()
        if any(commands(page))
    ],
)
def test_a_reader_types_the_pages_commands(request, compile_c, find_mpi, run, tmp_path, name):
    page = PAGES[name]
    steps = [(command, *adapt(command)) for command in commands(page)]
    scripts = "".join(script for _, script, _ in steps)
    site = request.getfixturevalue("cluster" if NEEDS_DAEMONS.search(scripts) else "laptop")
    furnish(tmp_path, page, compile_c(STAND_INS / "solver.c"))
    mpi_commands(tmp_path / "bin", find_mpi)
    env = {"CHECKOUT": ROOT, "HOME": site.home, "PMR_PROVIDER": None, "PMR_TCP_INTERFACE": None}
    if re.search(r"\b(go|cmake) ", scripts):
        caches = "GOCACHE", "GOMODCACHE"  # which would move with HOME
        env |= zip(caches, run("go", "env", *caches).stdout.splitlines(), strict=True)
    path = os.pathsep.join((f"{tmp_path}/bin", os.path.dirname(sys.executable)))

    def type_in(script):
        __tracebackhide__ = True
        prelude = f"PATH={shlex.quote(path)}:$PATH; . ./functions.sh; exec 2>&1\n"
        shell = *site.login.shell, "bash", "-euo", "pipefail", "-c", prelude + script
        return run(*shell, cwd=tmp_path, env=env, timeout=900).stdout

    if name in PREPARATIONS:
        type_in(PREPARATIONS[name])
    for command, script, shows in steps:
        output = type_in(script)
        if shows:
            assert re.search(shows, output), f"{command.block}\n{output}"
        elif command.shown is not None:
            if "host0" in script:
                output = output.replace("host0", "n01").replace("host1", "n02")
            assert sorted(output.splitlines()) == sorted(command.shown.splitlines()), command.block
