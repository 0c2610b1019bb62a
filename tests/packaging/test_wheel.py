"""`make wheel`'s wheels, on a machine that has only the oldest glibc and Python."""

import os
import platform
import re
import shutil
import sys
import sysconfig
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from solver_checks import assert_right, summary

pytestmark = pytest.mark.once

ROOT = Path(__file__).resolve().parents[2]
PROJECT = (ROOT / "pyproject.toml").read_text()
PYTHONS = re.findall(r'"Programming Language :: Python :: (3\.\d+)"', PROJECT)
OLDEST_NUMPY = re.search(r'^dependencies = .*"numpy>=([\d.]+)"', PROJECT, re.MULTILINE)[1]
GLIBC = "2.28"
PLATFORM = f"manylinux_2_28_{platform.machine()}"
SYSROOT = ROOT / f"build/glibc-{GLIBC}/{platform.machine()}-conda-linux-gnu/sysroot"
INSTALL_SECONDS = 600
THIS_PYTHON = pytest.param((sysconfig.get_python_version(), "numpy"), id="this")
EXTREMES = [
    pytest.param((PYTHONS[0], f"numpy=={OLDEST_NUMPY}"), id="oldest", marks=pytest.mark.slow),
    pytest.param((PYTHONS[-1], "numpy"), id="newest", marks=pytest.mark.slow),
]


@dataclass(frozen=True)
class Machine:
    folder: Path  # Python, and what pip has installed
    enter: tuple  # the words before a command that is to see nothing else


@pytest.fixture(scope="module")
def wheel(make_wheel):
    return make_wheel()["wheel"]


@pytest.fixture(scope="module", params=[*EXTREMES, THIS_PYTHON])
def machine(request, run, make_wheel, tmp_path_factory):
    python, numpy = request.param
    wheel, folder = make_wheel(python)["wheel"], tmp_path_factory.mktemp("machine") / "python"
    packages = (f"python={python}", "pip", "libstdcxx")  # NumPy needs the last
    run(
        sys.executable,
        ROOT / "scripts/conda_install.py",
        folder,
        *packages,
        timeout=INSTALL_SECONDS,
    )
    pip = (folder / "bin/python", "-m", "pip", "install", "--only-binary=:all:", "--no-compile")
    run(*pip, wheel, numpy, env={"PYTHONPATH": None}, timeout=INSTALL_SECONDS)
    shutil.copy(ROOT / "examples/poisson.py", folder)
    enter = (
        *("bwrap", "--die-with-parent", "--unshare-net", "--proc", "/proc", "--dev", "/dev"),
        *("--ro-bind", SYSROOT / "lib64", "/lib64", "--symlink", "lib64", "/lib"),
        *("--dir", "/tmp", "--bind", folder, folder, "--chdir", folder),
        *("--clearenv", "--setenv", "PATH", folder / "bin"),
    )
    yield Machine(folder, enter)
    shutil.rmtree(folder)


def test_the_classifiers_begin_where_the_requirement_does():
    assert f'requires-python = ">={PYTHONS[0]}"' in PROJECT
    minors = [int(version.partition(".")[2]) for version in PYTHONS]
    assert minors == list(range(minors[0], minors[-1] + 1))


def test_auditwheel_passes_it_and_has_added_nothing(run, wheel):
    assert wheel.name.endswith(f"-{PLATFORM}.whl")
    verdict = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    minor = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)', verdict)
    assert int(minor[1]) <= 28
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"pmr", "_pmr_command.py"}


def test_it_has_every_provider_tool_and_module(run, wheel, tmp_path):
    shutil.unpack_archive(wheel, tmp_path, "zip")
    package = tmp_path / "pmr"
    for program in "bin/pmr", "lib/libpmr_core.so":
        (package / program).chmod(0o755)
        tags = re.search(r"-tags=(\S+)", run("go", "version", "-m", package / program).stdout)[1]
        assert {"verbs", "ofi"} <= set(tags.split(","))
    tools = {source.parent.name for source in ROOT.glob("cbind/tools/*/*.c")}
    assert {tool.stem for tool in package.glob("lib/pmr/*.so")} == tools
    modules = {path.relative_to(ROOT / "python") for path in ROOT.glob("python/pmr/**/*.py*")}
    assert [x for x in modules if x.suffix != ".pyc" and not (tmp_path / x).exists()] == []
    files = [path for path in package.rglob("*") if path.is_file()]
    assert [path for path in files if bytes(ROOT / "build") in path.read_bytes()] == []


def test_an_unclaimed_python_is_refused(run, tmp_path):
    result = run("make", "-C", ROOT, "wheel", "PYTHONS=3.9", f"DIST={tmp_path}", check=False)
    assert result.returncode != 0
    assert f"some of {' '.join(PYTHONS)}, and cannot hold '3.9'" in result.stderr


def test_the_machine_is_old_and_bare(run, machine):
    script = """if True:
        import os, shutil
        tools = "go", "cc", "gcc", "gfortran", "mpirun", "mpicc", "sh"
        print(os.confstr("CS_GNU_LIBC_VERSION"), list(filter(shutil.which, tools)))
        """
    assert run(*machine.enter, "python", "-c", script).stdout == f"glibc {GLIBC} []\n"


@pytest.mark.parametrize("provider", ["shm", "tcp"])
def test_the_solver_runs_there(run, machine, provider):
    settings = ("--setenv", "PMR_PROVIDER", provider, "--setenv", "PMR_TCP_INTERFACE", "lo")
    job = run(*machine.enter, *settings, "pmr", "run", "-n", 2, "python", "poisson.py", 50)
    assert_right(summary(job.stdout, 2), 50)


def test_the_optional_providers_lack_only_their_libraries_there(run, machine):
    info = run(*machine.enter, "pmr", "info").stdout
    assert re.search(r"^ +verbs +no .*libibverbs\.so\.1", info, re.MULTILINE)
    assert re.search(r"^ +ofi +no .*libfabric\.so\.1", info, re.MULTILINE)


def test_a_function_runs_on_ranks_there(run, machine):
    script = "import pmr; print(pmr.run(lambda comm: comm.allreduce(comm.rank + 1), n=2))"
    assert run(*machine.enter, "python", "-c", script).stdout == "[3, 3]\n"


@pytest.mark.parametrize("machine", EXTREMES, indirect=True)
def test_the_bindings_tests_pass_with_that_python(run, machine):
    python, variables = machine.folder / "bin/python", {"PYTHONPATH": None}
    run(python, "-m", "pip", "install", "pytest", "hypothesis", env=variables, timeout=600)
    need_more = ("mpi4py", "package", "run_callers")  # an MPI, a type checker, Jupyter
    left_out = (f"--ignore=tests/python/test_python_{name}.py" for name in need_more)
    variables |= {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    choice = ("tests/python", *left_out, "-m", "patient and not slow", "-k", "not mpirun")
    run(python, "-m", "pytest", "-q", *choice, env=variables, cwd=ROOT, timeout=1800)


def test_the_tools_run_there(run, machine):
    tools = ("--profile", "profile.json", "--trace", "trace")
    run(*machine.enter, "pmr", "run", "-n", 2, *tools, "python", "poisson.py", 20)
    assert "poisson.py:" in run(*machine.enter, "pmr", "report", "profile.json").stdout
    assert b"poisson.py" in (machine.folder / "trace").read_bytes()
