"""What `make wheel` gives; a copy of the sources; a machine with only Go and a C compiler."""

import functools
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ODD_NAME = "Ada's pmr (1), é"


@pytest.fixture(scope="session")
def spaced_folder(tmp_path_factory):
    """Makes a new folder, with spaces in its path."""

    def make(name):
        folder = tmp_path_factory.mktemp("packaging") / f"the {name} folder"
        folder.mkdir()
        return folder

    return make


@pytest.fixture(scope="session")
def copy_sources(spaced_folder):
    def left_out(folder, names):
        output = ["build", "dist", "venv"] if Path(folder) == ROOT else []
        patterns = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", *output)
        return patterns(folder, names)

    return lambda: shutil.copytree(ROOT, spaced_folder("source") / ODD_NAME, ignore=left_out)


@pytest.fixture(scope="session")
def only_tools(tmp_path_factory):
    """only_tools(*names): variables under which just those and the C compiler can be found."""

    def variables(*names):
        folder = tmp_path_factory.mktemp("tools")
        for name in ("cc", "as", "ld", "ar", "ranlib", "sh", "uname", *names):
            path = shutil.which(name)
            assert path, f"{name} is not on PATH"
            (folder / name).symlink_to(path)
        # gfortran puts this header where the C compiler finds it.
        (folder / "ISO_Fortran_binding.h").write_text("#error this header comes with gfortran\n")
        unset = {"PYTHONPATH": None, "GOFLAGS": None}
        # Go's cache tells compilers apart by their paths.
        return {"PATH": folder, "CPATH": folder, "CC": shutil.which("cc"), **unset}

    return variables


@pytest.fixture(scope="session")
def make_wheel(run, spaced_folder):
    """make_wheel(python=""): the sdist and the wheel. `make test` has built this Python's already."""

    @functools.cache
    def make(python=""):
        folder = spaced_folder("dist")
        settings = (f"DIST={folder}", f"PYTHONS={python}", f"PYTHON={sys.executable}")
        run("make", "-C", ROOT, "wheel", *settings, env={"PYTHONPATH": None}, timeout=900)
        (sdist,), (wheel,) = folder.glob("*.tar.gz"), folder.glob("*.whl")
        return {"sdist": sdist, "wheel": wheel}

    return make
