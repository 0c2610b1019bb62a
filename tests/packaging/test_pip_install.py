"""pip installs from the wheel, the sdist, a checkout and a git URL, used with the sources gone."""

import os
import re
import shlex
import shutil
import signal
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

HERE = Path(__file__).resolve().parent
BUILD_SECONDS = 600
STALE_FILES = (
    f"build/lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}/pmr/stale.py",
    "python/pmr/_native.stale.so",
    "python/pmr/lib/libstale.so",
    "cbind/front/stale.o",
)
SUM_OF_RANKS = """
import numpy, pmr
comm = pmr.init()
total = comm.allreduce(numpy.full(3, comm.rank))
if comm.rank == 0:
    print(total.tolist(), pmr.__file__)
"""


@pytest.fixture(scope="module")
def build_variables(only_tools):
    # Otherwise pip compiles all of NumPy's Python files for each build.
    return only_tools("go", "git") | {"PIP_COMPILE": 0}


@pytest.fixture(scope="module")
def used_checkout(run, copy_sources):
    """used_checkout(): a repository that holds output of earlier builds."""

    def make():
        sources = copy_sources()
        for name in (".gitignore", ".golangci.yml"):
            shutil.copy(HERE.parents[1] / name, sources)
        for name in STALE_FILES:
            (sources / name).parent.mkdir(parents=True, exist_ok=True)
            (sources / name).write_text("stale")
        git = ("git", "-C", sources, "-c", "user.name=test", "-c", "user.email=test@example.org")
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Add the sources")
        return sources

    return make


@pytest.fixture(scope="module")
def install(run, spaced_folder, build_variables):
    def install_in_new_environment(requirement):
        folder = spaced_folder("environment")
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        pip = (sys.executable, "-m", "pip", "--python", folder, "install", requirement)
        run(*pip, env=build_variables, cwd=folder, timeout=BUILD_SECONDS)
        return folder

    return install_in_new_environment


@pytest.fixture(scope="module")
def from_wheel(install, make_wheel):
    return install(make_wheel()["wheel"])


@pytest.fixture(scope="module")
def from_sdist(install, make_wheel):
    return install(make_wheel()["sdist"])


@pytest.fixture(scope="module")
def from_checkout(install, used_checkout):
    sources = used_checkout()
    folder = install(sources)
    shutil.rmtree(sources)
    return folder


@pytest.fixture(scope="module")
def from_git(install, used_checkout):
    sources = used_checkout()
    folder = install(f"git+{sources.as_uri()}")
    shutil.rmtree(sources)
    return folder


@pytest.fixture(
    params=[
        "from_wheel",
        *(pytest.param(f"from_{x}", marks=pytest.mark.slow) for x in ("sdist", "checkout", "git")),
    ]
)
def environment(request):
    return request.getfixturevalue(request.param)


def package_of(environment):
    return next(environment.glob("lib/python*/site-packages/pmr"))


def test_python_job_runs_with_no_other_tool(run, environment, tmp_path):
    variables = {"PATH": environment / "bin", "PYTHONPATH": None}
    job = run("pmr", "run", "-n", 3, "python", "-c", SUM_OF_RANKS, env=variables, cwd=tmp_path)
    assert job.stdout == f"[3, 3, 3] {package_of(environment)}/__init__.py\n"


def test_c_program_builds_with_pmr_config(run, environment, tmp_path):
    pmr = environment / "bin/pmr"
    flags = shlex.split(run(pmr, "config", "--cflags", "--libs").stdout)
    run("cc", HERE / "c_project/ring.c", *flags, "-o", tmp_path / "ring")
    assert run(pmr, "run", "-n", 3, tmp_path / "ring").stdout == "3 ranks, sum 3\n"
    assert str(package_of(environment)) in run("ldd", tmp_path / "ring").stdout


def test_an_openshmem_program(run, from_wheel, tmp_path):
    pmr = from_wheel / "bin/pmr"
    flags = shlex.split(run(pmr, "config", "--shmem").stdout)
    run("cc", HERE / "shmem_project/count.c", *flags, "-o", tmp_path / "count")
    assert run(pmr, "run", "-n", 2, tmp_path / "count").stdout == "pmr counts 2\n"


def test_bench_needs_no_other_program(run, from_wheel):
    words = (from_wheel / "bin/pmr", "bench", "pingpong", "--sizes", 8, "--time", "1ms")
    assert "pingpong over shm" in run(*words, env={"PATH": ""}).stdout


def test_headers_fortran_sources_and_types_are_installed(run, environment):
    package = package_of(environment)
    sources = shlex.split(run(environment / "bin/pmr", "config", "--fortran", "--mpi").stdout)
    assert sources == [f"{package}/share/pmr/fortran/{name}" for name in ("pmr.f90", "pmr_mpi.f90")]
    headers = [f"include/{path.name}" for path in (HERE.parents[1] / "cbind/include").iterdir()]
    assert "include/pmr.hpp" in headers
    packages = [f"lib/pkgconfig/{name}.pc" for name in ("pmr", "pmr-compat", "pmr-shmem")]
    for name in (*sources, *headers, *packages, "py.typed", "_native.pyi"):
        assert (package / name).is_file()


def test_find_package_in_the_environment(run, from_wheel, tmp_path):
    prefix = run(from_wheel / "bin/pmr", "config", "--prefix").stdout.rstrip("\n")
    run("cmake", "-S", HERE / "c_project", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "ring").stdout == "1 ranks, sum 0\n"


def test_a_fortran_project_outside_the_checkout(run, from_wheel, spaced_folder):
    pmr = from_wheel / "bin/pmr"
    prefix = run(pmr, "config", "--prefix").stdout.rstrip("\n")
    project = shutil.copytree(HERE / "fortran_project", spaced_folder("project") / "total")
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    run("cmake", "--build", "build", cwd=project, timeout=BUILD_SECONDS)
    assert run(pmr, "run", "-n", 3, project / "build/total").stdout == "sum 3 in 32 bits\n"
    assert str(package_of(from_wheel)) in run("ldd", project / "build/total").stdout


def test_the_sdist_holds_every_source_and_nothing_else(run, used_checkout, tmp_path):
    sources = used_checkout()
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", tmp_path, sources)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        packed = {item.name.partition("/")[2] for item in sdist if item.isfile()}
    packed = {name for name in packed if ".egg-info/" not in name} - {"PKG-INFO", "setup.cfg"}
    tracked = run("git", "-C", sources, "ls-files", "-z").stdout.rstrip("\0").split("\0")
    assert packed == set(tracked) - {".gitignore"}


@pytest.mark.parametrize(
    ("key", "listed_in"),
    [("requires", "build"), ("dependencies", "build"), ("notebook", "notebook")],
)
def test_make_installs_what_pip_would(key, listed_in):
    """make installs pmr itself with --no-deps, and without build isolation."""
    project = (HERE.parents[1] / "pyproject.toml").read_text()
    required = re.search(rf"^{key} = \[(.*)\]", project, re.MULTILINE)[1]
    listed = (HERE.parents[1] / f"scripts/requirements/{listed_in}.txt").read_text()
    names = set(re.findall(r'"(\w[\w-]*)', required))
    assert names and names <= set(re.findall(r"^[\w-]+", listed, re.MULTILINE))


def test_no_stale_output_is_installed(environment):
    names = {path.name for path in package_of(environment).rglob("*")}
    assert "libpmr_core.so" in names
    assert not names & {Path(name).name for name in STALE_FILES}


def test_extension_finds_the_library_beside_it(run, from_wheel):
    extension = next(package_of(from_wheel).glob("_native.*.so"))
    dynamic = run("readelf", "-d", extension).stdout
    assert re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic) == ["$ORIGIN/lib"]
    assert "libpython" not in dynamic


def test_every_part_has_the_header_version(run, make_wheel, from_wheel):
    header = (package_of(from_wheel) / "include/pmr.h").read_text()
    version = re.search(r'#define PMR_VERSION "(.+)"', header)[1]
    assert make_wheel()["wheel"].name.startswith(f"pmr_hpc-{version}-")
    assert version in run(from_wheel / "bin/pmr", "info").stdout
    pkg_config = {"PKG_CONFIG_PATH": package_of(from_wheel) / "lib/pkgconfig"}
    assert run("pkg-config", "--modversion", "pmr", env=pkg_config).stdout == f"{version}\n"


def test_script_imports_neither_pmr_nor_numpy(run, from_wheel):
    report = run(from_wheel / "bin/pmr", "info", env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "_pmr_command" in imported
    assert not imported & {"pmr", "numpy"}


def test_script_does_not_pass_on_ignored_signals(run, from_wheel):
    job = run(from_wheel / "bin/pmr", "run", "-n", 1, "grep", "SigIgn", "/proc/self/status")
    ignored = int(job.stdout.split()[1], 16)
    assert not ignored & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1)


@pytest.mark.parametrize("ctype", [None, "C", "C.UTF-8"])
def test_script_keeps_the_locale_and_odd_bytes(run, from_wheel, ctype):
    odd = b"two\nlines = \xff"
    variables = {"LANG": None, "LC_ALL": None, "LC_CTYPE": ctype, "ODD": os.fsdecode(odd)}
    show = ("sh", "-c", 'printf "%s|%s|%s\n" "${LC_CTYPE-None}" "$ODD" "$0"', os.fsdecode(odd))
    job = run(from_wheel / "bin/pmr", "run", "-n", 1, *show, env=variables, text=False)
    assert job.stdout == b"|".join([str(ctype).encode(), odd, odd]) + b"\n"
