"""What `make docs` writes, against the names that the compilers and Python find."""

import gzip
import html
import inspect
import re
import shlex
import sys

import pytest
from manual_pages import ROOT

import pmr

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def pages(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run(sys.executable, ROOT / "scripts/reference/generate.py", folder)
    return {path.stem: path.read_text() for path in folder.iterdir()}


def described(page):
    """The text of the entry of each name that has a declaration and a description."""
    found = {}
    for entry in re.findall(r"<article>(.*?)</article>", page, re.DOTALL):
        code, _, description = (re.sub(r"<.*?>", "", part) for part in entry.partition("</div>"))
        for name in re.findall(r'id="(.*?)"', entry):
            if name in code and description.strip():
                found[name] = " ".join(html.unescape(code + description).split())
    return found


def test_c(pages, run, tmp_path):
    headers = [*ROOT.glob("cbind/include/*.h"), *ROOT.glob("cbind/shmem/include/shmemx*.h")]
    (tmp_path / "all.c").write_text("".join(f"#include <{path.name}>\n" for path in headers))
    flags = shlex.split(run("pmr", "config", "--shmem", "--cflags").stdout)
    code = run("mpicc.openmpi", *flags, "-E", "-P", "all.c", cwd=tmp_path).stdout
    macros = run("mpicc.openmpi", *flags, "-E", "-dM", "all.c", cwd=tmp_path).stdout
    words = [*re.findall(r"\w+", re.sub(r'".*?"', "", code)), *re.findall(r"#define (\w+)", macros)]
    names = {word for word in words if re.match(r"(?i)pmr_|shmemx_", word)}
    # Include guards, and what inline functions and macros use.
    inner = re.compile(r"(?i).*_H$|pmr_(mpi|compat|shmem)(_|$)|pmr_link$")
    found = described(pages["c"])
    assert {name for name in names if not inner.match(name)} == set(found)
    assert found["pmr_barrier"] == (
        "int pmr_barrier(pmr_comm *comm); Returns once every rank has called it."
    )


@pytest.mark.slow
def test_fortran(pages, run, tmp_path):
    modules = shlex.split(run("pmr", "config", "--fortran", "--mpi").stdout)
    run("mpifort.openmpi", "-fsyntax-only", *modules, cwd=tmp_path)
    # A module's file lists its generic names in its third part, and its other names in the last.
    parts = gzip.decompress((tmp_path / "pmr_mpi.mod").read_bytes()).decode().split("\n\n")
    exports = parts[2] + parts[-1]
    found = described(pages["fortran"])
    assert set(re.findall(r"'(pmr_\w+)'", exports)) - {"pmr_mpi", "pmr_heap_handle"} == set(found)
    assert "call pmr_allreduce(comm, x, op)" in found["pmr_allreduce"]
    assert "call pmr_allreduce(comm, in, out, op)" in found["pmr_allreduce"]


def test_python(pages):
    found = described(pages["python"])
    for name in pmr.__all__:
        item = getattr(pmr, name)
        assert " ".join(item.__doc__.replace("`", "").split()) in found[f"pmr.{name}"]
        if inspect.isclass(item):
            members = {member for member in dir(item) if not member.startswith("_")}
            assert {f"{name}.{member}" for member in members - {*dir(Exception)}} <= set(found)
    assert "out: None=None) -> _Number" in found["Comm.allreduce"]


def test_its_links_lead_somewhere(pages):
    for page in pages.values():
        anchors = re.findall(r'id="(.*?)"', page)
        assert len(anchors) == len(set(anchors))
        targets = {*(f"#{anchor}" for anchor in anchors), *(f"{name}.html" for name in pages)}
        assert set(re.findall(r'href="(.*?)"', page)) <= targets
