"""Every program in the manual, on real ranks."""

import re
import shlex
import sys

import pytest
from manual_pages import BLOCKS, NOTEBOOKS, PROGRAMS
from manual_recipes import recipe_of

pytestmark = pytest.mark.once

EXAMPLES = [
    block
    for block in BLOCKS
    if block.language in PROGRAMS and not (block.language == "python" and block.page in NOTEBOOKS)
]
WITH_MPI = [block for block in EXAMPLES if re.search(r"MPI_Init|from mpi4py", block.text)]
ALONE = [block for block in EXAMPLES if block not in WITH_MPI]


def promised_lines(block):
    in_comments = re.findall(r"[!#] prints (.*)", block.text)
    return recipe_of(block).prints or in_comments


def starts_its_own_ranks(block):
    return re.search(r"pmr\.run\(", block.text)


@pytest.fixture
def build(request, run, tmp_path):
    """build(block, mpi=None): the words that start one rank of it."""

    def config(*options):
        return shlex.split(run("pmr", "config", *options).stdout)

    def build_block(block, mpi=None):
        recipe = recipe_of(block)
        source = tmp_path / f"example.{PROGRAMS[block.language]}"
        source.write_text(recipe.before + block.text + recipe.after)
        if block.language == "python":
            return sys.executable, source
        if block.language == "fortran":
            return (request.getfixturevalue("compile_fortran")(source, mpi=mpi),)
        compile_c = request.getfixturevalue("compile_c")
        flags = ["-pedantic", "-std=c99"]
        if block.language == "cpp":
            flags = ["-pedantic", "-std=c++11", "-lstdc++", "-DOMPI_SKIP_MPICXX"]
        if "pMR" in block.text:
            flags += config("--compat")
        if "shmem.h" in block.text:
            flags += config("--shmem")
        if "PMR_TOOL(" in block.text:
            tool = compile_c(source, flags=[*flags, "-shared", "-fPIC"])
            watched = sys.executable, "-c", "import pmr; pmr.init().barrier()"
            return "env", f"PMR_TOOLS={tool}", *watched
        return (compile_c(source, flags=flags, mpi=mpi),)

    return build_block


def check_output(block, job):
    if promised := promised_lines(block):
        assert sorted(job.stdout.splitlines()) == sorted(promised)


def usual_ranks(block):
    return recipe_of(block).ranks or (2 if promised_lines(block) else 4)


@pytest.mark.parametrize("block", ALONE, ids=str)
def test_it_runs(build, launch, run, tmp_path, block):
    if starts_its_own_ranks(block):
        job = run(*build(block), cwd=tmp_path, timeout=180)
    else:
        options = recipe_of(block).options
        job = launch(usual_ranks(block), *build(block), options=options, cwd=tmp_path)
    check_output(block, job)


@pytest.mark.slow
@pytest.mark.parametrize(
    "block",
    [block for block in ALONE if not promised_lines(block) and not starts_its_own_ranks(block)],
    ids=str,
)
def test_it_runs_on_other_numbers_of_ranks(build, launch, tmp_path, block):
    program = build(block)
    for ranks in 1, 2, 3:
        assert launch(ranks, *program, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("block", WITH_MPI, ids=str)
def test_it_runs_beside_mpi(build, mpi, tmp_path, block):
    check_output(block, mpi.launch(usual_ranks(block), *build(block, mpi), cwd=tmp_path))
