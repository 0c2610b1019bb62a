"""Fixtures that start jobs and compile programs against the pmr that is on PATH."""

import contextlib
import fcntl
import functools
import hashlib
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest.register_assert_rewrite("provider_checks", "solver_checks")

EXAMPLES = Path(__file__).parents[1] / "examples"
STRICT = ("-O2", "-g", "-Wall", "-Wextra", "-Werror")

# Otherwise OpenBLAS's threads spin for a tenth of a second in each rank that imports NumPy.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# A shell starts a background job with SIGINT ignored, and the programs here would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The tests of one of these folders share a set-up, so one worker runs them all.
WHOLE_FOLDERS = ("launch", "packaging")
# The longest groups start first, so that the workers end together.
LONGEST = ("guest", "launch", "packaging", "bench", "fortran", "network", "compat", "shmem")


def pytest_addoption(parser):
    parser.addoption(
        "--programs",
        type=Path,
        help="a folder in which several runs on the same sources share their compiled programs",
    )
    parser.addoption(
        "--cmake-build",
        type=Path,
        help="a finished CMake build of these sources, to install instead of a new one",
    )
    parser.addoption("--asan", action="store_true", help="the pmr on PATH was built with PMR_ASAN")
    parser.addoption("--soak", action="store_true", help="the long counts, as in `make soak`")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Marks the tests that may run beside others. Those of one file share a worker."""

    def kind(item):
        return "guest" if "guest" in item.fixturenames else item.path.parent.name

    for item in items:
        if not item.get_closest_marker("punctual"):
            group = kind(item) if kind(item) in ("guest", *WHOLE_FOLDERS) else item.path.stem
            item.add_marker("patient")
            item.add_marker(pytest.mark.xdist_group(group))
    yield  # pytest selects by the marks, and makes an order of its own
    if hasattr(config, "workerinput"):
        places = {name: place for place, name in enumerate(LONGEST)}
        items.sort(key=lambda item: places.get(kind(item), len(LONGEST)))


def require(tool):
    path = shutil.which(tool)
    if path is None:
        pytest.fail(f"{tool} is not on PATH; `make test` installs it", pytrace=False)
    return path


def stop(process):
    """End a process and its group; SIGTERM comes first, so that a launcher ends its ranks."""
    if process.poll() is None:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(3)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def started(*command, env=None, **options):
    """A Popen in a session of its own. `env` adds variables, and None as a value removes one."""
    variables = {**os.environ, **(env or {})}
    defaults = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
    }
    with subprocess.Popen(
        [str(word) for word in command],
        env={name: str(value) for name, value in variables.items() if value is not None},
        start_new_session=True,
        **{**defaults, **options},
    ) as process:
        try:
            yield process
        finally:
            stop(process)


def run_to_end(*command, timeout=60, check=True, input=None, **options):
    __tracebackhide__ = True
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with started(*command, **options) as process:
        try:
            out, err = process.communicate(input, timeout)
            failed = check and process.returncode != 0
            problem = f"exit status {process.returncode}" if failed else None
        except subprocess.TimeoutExpired as late:
            out, err = (
                (part or b"").decode(errors="replace") for part in (late.stdout, late.stderr)
            )
            problem = f"still running after {timeout} s"
    if problem:
        report = f"{problem}: {shlex.join(process.args)}\n--- stdout\n{out}\n--- stderr\n{err}"
        # A worker cannot send a report that is not UTF-8.
        pytest.fail(report.encode(errors="backslashreplace").decode())
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


@functools.cache
def pmr_config(*options):
    return tuple(shlex.split(run_to_end(require("pmr"), "config", *options).stdout))


@pytest.fixture(scope="session")
def run():
    """run(*command, timeout=60, check=True, input=None, env=None, **popen): a CompletedProcess."""
    return run_to_end


@pytest.fixture(scope="session")
def launch():
    """launch(ranks, *program, options=(), ...): `run`, under `pmr run -n ranks *options`."""

    def launch_job(ranks, *program, options=(), **keywords):
        __tracebackhide__ = True
        return run_to_end(require("pmr"), "run", "-n", ranks, *options, *program, **keywords)

    return launch_job


@pytest.fixture
def start():
    """start(*command, env=None, **popen): a Popen that is ended with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(started(*command, **options))


@dataclass(frozen=True)
class Mpi:
    """One of the system's MPIs, under the names that Debian gives its tools."""

    name: str
    launch_options: tuple

    @property
    def cc(self):
        return require(f"mpicc.{self.name}")

    @property
    def fc(self):
        return require(f"mpifort.{self.name}")

    @property
    def alone(self):
        """The environment that keeps a program started without mpirun on this host."""
        return {
            "HWLOC_COMPONENTS": "-gl",
            "UCX_TLS": "self,sm",
            "OMPI_MCA_btl": "self",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_ess_singleton_isolated": "1",
        }

    def mpirun(self, ranks):
        """The words that go before a program."""
        # Without this, hwloc looks for GPUs by connecting to X displays.
        mpirun = ("env", "HWLOC_COMPONENTS=-gl", require(f"mpirun.{self.name}"))
        return [*mpirun, *self.launch_options, "-n", str(ranks)]

    def launch(self, ranks, *program, **options):
        __tracebackhide__ = True
        return run_to_end(*self.mpirun(ranks), *program, **options)


@pytest.fixture(scope="session")
def find_mpi(tmp_path_factory):
    """find_mpi("openmpi" or "mpich"): an Mpi, under whose mpirun mpi4py loads the matching library.

    Both use shared memory for data, and loopback to reach their launcher.
    """

    @functools.cache
    def find(name):
        if name == "openmpi":
            # Open MPI 5 refuses the oob setting, and needs none on one host.
            version = run_to_end(require("mpirun.openmpi"), "--version").stdout
            options = (
                *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
                *("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
                *(("--mca", "oob_tcp_if_include", "lo") if " 4." in version else ()),
                *("-x", "MPI4PY_MPIABI=openmpi"),
            )
        else:
            # mpi4py's wheel asks for MPICH by its upstream name, which Debian changes.
            folder = tmp_path_factory.mktemp("mpich")
            library = run_to_end(require("cc"), "-print-file-name=libmpich.so").stdout.strip()
            (folder / "libmpi.so.12").symlink_to(library)
            options = (
                *("-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"),
                *("-genv", "UCX_TLS", "self,sm"),
                *("-genv", "MPI4PY_MPIABI", "mpich", "-genv", "LD_LIBRARY_PATH", str(folder)),
            )
        return Mpi(name, options)

    return find


@pytest.fixture(scope="session", params=["openmpi", "mpich"])
def mpi(request, find_mpi):
    """Runs a test once for each MPI."""
    return find_mpi(request.param)


@pytest.fixture(scope="session")
def compile_once(pytestconfig, tmp_path_factory):
    """compile_once(*command): the folder in which it has run, for this worker or for another."""
    base = tmp_path_factory.getbasetemp()
    of_this_run = base.parent if hasattr(pytestconfig, "workerinput") else base
    programs = (pytestconfig.getoption("programs") or of_this_run / "compiled").resolve()

    def folder_of(*command):
        __tracebackhide__ = True
        words = os.fsencode(shlex.join(map(str, command)))
        folder = programs / hashlib.sha256(words).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / ".done").exists():
                run_to_end(*command, cwd=folder, timeout=300)
                (folder / ".done").touch()
        return folder

    return folder_of


def uses_mpi(source):
    return re.search(r"(?im)^ *(#include|use)\b.*mpi", Path(source).read_text()) is not None


@pytest.fixture(scope="session")
def compile_c(compile_once, pytestconfig):
    """compile_c(*sources, flags=(), mpi=None): the program's path, built once per test run.

    If the flags are only for the linker, a source that does not use MPI is compiled once for all.
    """
    asan = ("-fsanitize=address", "-Og", "-Wno-error") if pytestconfig.getoption("asan") else ()

    def shared_object(source, mpi):
        if Path(source).suffix != ".c" or (mpi and uses_mpi(source)):
            return source
        options = (*STRICT, *pmr_config("--cflags"), "-pthread", *asan)
        return compile_once(require("cc"), *options, "-c", source, "-o", "object.o") / "object.o"

    def compile_program(*sources, flags=(), mpi=None):
        compiler, name = mpi.cc if mpi else require("cc"), Path(sources[0]).stem
        options = (word for word in map(str, (*sources, *flags)) if word.startswith("-"))
        if all(option.startswith(("-l", "-Wl,", "-rdynamic")) for option in options):
            sources = [shared_object(source, mpi) for source in sources]
        pmr = (*pmr_config("--cflags", "--libs"), "-pthread", "-lm", *asan)
        return compile_once(compiler, *STRICT, *sources, *flags, *pmr, "-o", name) / name

    return compile_program


@pytest.fixture(scope="session")
def compile_fortran(compile_once):
    """As compile_c. The pmr module, and with `mpi` pmr_mpi, gets the same flags or `module_flags`.

    Each source is compiled once for each set of flags, and again for each MPI only if it uses MPI.
    """

    def compile_program(*sources, flags=("-std=f2018",), module_flags=None, mpi=None):
        compiler, folders = require("gfortran"), []

        def add(source, flags):
            includes = [f"-I{folder}" for folder in folders]
            folders.append(compile_once(compiler, *STRICT, *flags, *includes, "-c", source))

        module, mpi_module = pmr_config("--fortran", "--mpi")
        add(module, module_flags or flags)
        in_fortran = [source for source in sources if Path(source).suffix.lower() == ".f90"]
        plain = list(itertools.takewhile(lambda x: not (mpi and uses_mpi(x)), in_fortran))
        for source in plain:
            add(source, flags)
        if mpi:
            compiler = mpi.fc
            add(mpi_module, module_flags or flags)

        rest = [source for source in sources if source not in plain]
        includes = (f"-I{folder}" for folder in folders)
        objects = (file for folder in folders for file in folder.glob("*.o"))
        inputs, name = (*rest, *objects, *pmr_config("--libs")), Path(sources[0]).stem
        return compile_once(compiler, *STRICT, *flags, *includes, *inputs, "-o", name) / name

    return compile_program


@pytest.fixture(scope="session")
def solver(compile_fortran):
    """solver(language): the command of the example solver in "python" or "fortran"."""

    def command(language):
        if language == "python":
            return sys.executable, EXAMPLES / "poisson.py"
        return (compile_fortran(EXAMPLES / "poisson.f90", flags=("-std=f2018",)),)

    return command
