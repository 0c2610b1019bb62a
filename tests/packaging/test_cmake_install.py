"""The CMake build, and its install after a move and with the sources gone."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

HERE = Path(__file__).resolve().parent
BUILD_SECONDS = 600
NO_HEADERS = (f"-DCMAKE_FIND_ROOT_PATH={HERE}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY")


@pytest.fixture(scope="module")
def cmake_build(run, copy_sources, spaced_folder, only_tools):
    """Builds a new copy of the sources with make. Gives them, the build folder and a rebuild."""

    def configure(*options):
        sources, folder = copy_sources(), spaced_folder("build")
        variables = only_tools("go", "cmake", "make")
        run("cmake", "-S", sources, "-B", folder, *options, env=variables)

        def build(*options):
            run("cmake", "--build", folder, "-j2", *options, env=variables, timeout=BUILD_SECONDS)

        build()
        return sources, folder, build

    return configure


@pytest.fixture(scope="module")
def prefix(run, cmake_build, spaced_folder, pytestconfig):
    first = spaced_folder("first")
    if finished := pytestconfig.getoption("cmake_build"):
        run("cmake", "--install", finished, "--prefix", first)
        for extension in first.glob("*.so"):  # Python's, which only a wheel ships
            extension.unlink()
    else:
        sources, folder, _ = cmake_build()
        run("cmake", "--install", folder, "--prefix", first)
        shutil.rmtree(sources)
        shutil.rmtree(folder)
    return first.rename(spaced_folder("moved") / "prefix")


@pytest.fixture
def build_project(run, prefix, spaced_folder):
    def build(name, *options):
        folder = spaced_folder("project")
        run("cmake", "-S", HERE / name, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
        run("cmake", "--build", folder, "-j2", timeout=BUILD_SECONDS)
        return folder

    return build


def built_providers(run, prefix):
    """The optional providers that the command and the library both have."""
    [tags] = {
        re.search(r"-tags=(\S+)", run("go", "version", "-m", prefix / file).stdout)[1]
        for file in ("bin/pmr", "lib/libpmr_core.so")
    }
    return set(tags.split(",")) & {"verbs", "ofi"}


def test_installed_files(prefix):
    assert {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()} == {
        "bin/pmr",
        "include/pmr.h",
        "include/pmr.hpp",
        "include/pmr_calls.h",
        "include/pmr_compat.h",
        "include/pmr_compat_allreduce.hpp",
        "include/pmr_compat_base.hpp",
        "include/pmr_compat_communicator.hpp",
        "include/pmr_compat_memory.hpp",
        "include/pmr_compat_window.hpp",
        "include/pmr_mpi.h",
        "include/pmr_mpi_pairs.h",
        "include/pmr_pairs.h",
        "include/pmr_tool.h",
        "include/pmr-shmem/mpp/shmem.h",
        "include/pmr-shmem/mpp/shmemx.h",
        "include/pmr-shmem/pshmem.h",
        "include/pmr-shmem/shmem.h",
        "include/pmr-shmem/shmem_deprecated.h",
        "include/pmr-shmem/shmem_generic.h",
        "include/pmr-shmem/shmem_types.h",
        "include/pmr-shmem/shmemx.h",
        "include/pmr-shmem/shmemx_mpi.h",
        "lib/cmake/pmr/pmrConfig.cmake",
        "lib/cmake/pmr/pmrConfigVersion.cmake",
        "lib/libpmr.so",
        "lib/libpmr.so.1",
        "lib/libpmr_core.so",
        "lib/libpmr_shmem.so",
        "lib/libpmr_shmem.so.1",
        "lib/pkgconfig/pmr-compat.pc",
        "lib/pkgconfig/pmr-shmem.pc",
        "lib/pkgconfig/pmr.pc",
        "lib/pmr/backtraces.py",
        "lib/pmr/profile.so",
        "lib/pmr/trace.so",
        "libexec/pmr-bench",
        "share/pmr/fortran/pmr.f90",
        "share/pmr/fortran/pmr_mpi.f90",
    }


def test_no_file_names_the_place_of_the_build(prefix, tmp_path_factory):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    sources = HERE.parents[1]
    for place in tmp_path_factory.getbasetemp(), sources / "cbind", sources / "build":
        assert [path for path in files if bytes(place) in path.read_bytes()] == []


def test_soname_and_dependencies(run, prefix):
    dynamic = run("readelf", "-d", prefix / "lib/libpmr.so").stdout
    assert re.findall(r"\(SONAME\).*\[(.*)\]", dynamic) == ["libpmr.so.1"]
    assert built_providers(run, prefix) == {"verbs", "ofi"}
    dynamic += run("readelf", "-d", prefix / "lib/libpmr_core.so", prefix / "bin/pmr").stdout
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
        assert re.match(r"lib(c|m|dl|pthread)\.so|ld-", library)


def test_exports_are_the_header_and_the_fortran_shim(run, prefix):
    symbols = run("nm", "-D", "--defined-only", prefix / "lib/libpmr.so.1").stdout
    exported = set(re.findall(r"^\w+ [^A] ([^@\n]+)", symbols, re.MULTILINE))
    header = run("cc", "-E", prefix / "include/pmr_tool.h").stdout  # with pmr.h and pmr_pairs.h
    declared = set(re.findall(r"^(?!typedef)\w.*\b(pmr_\w+)\(", header, re.MULTILINE))
    shim = {name for name in exported if name.startswith("pmr_fortran_")}
    assert shim
    assert exported - shim == declared


def test_calls_inside_the_library_are_bound_locally(run, prefix):
    relocations = run("readelf", "-rW", prefix / "lib/libpmr.so.1").stdout
    assert "dlopen" in relocations
    assert re.findall(r"\bpmr_\w+", relocations) == []


def test_core_keeps_its_symbols_and_exports_only_its_entries(run, prefix):
    core = prefix / "lib/libpmr_core.so"
    assert "runtime.memmove" in run("nm", core).stdout
    exported = re.findall(
        r"^\w+ [^A] (.+)", run("nm", "-D", "--defined-only", core).stdout, re.MULTILINE
    )
    assert exported
    assert [name for name in exported if not name.startswith("pmrcore_")] == []


def test_c_project(run, prefix, build_project):
    folder = build_project("c_project")
    run("ctest", "--output-on-failure", "--no-tests=error", cwd=folder)
    assert run(prefix / "bin/pmr", "run", "-n", 4, folder / "ring").stdout == "4 ranks, sum 6\n"


def test_fortran_project_compiles_the_module_with_its_flags(run, prefix, build_project):
    folder = build_project(
        "fortran_project", "-GNinja", "-DCMAKE_Fortran_FLAGS=-fdefault-integer-8"
    )
    job = run(prefix / "bin/pmr", "run", "-n", 3, folder / "total")
    assert job.stdout == "sum 3 in 64 bits\n"
    assert (
        run("ninja", "-C", folder, "-t", "commands", "pmr_fortran").stdout.count("-integer-8") > 0
    )


def test_fortran_project_with_mpi(build_project, mpi):
    folder = build_project("fortran_project", "-DWITH_MPI=ON", f"-DMPI_Fortran_COMPILER={mpi.fc}")
    assert mpi.launch(3, folder / "total_mpi").stdout == "sum 3\n"


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_compat_project(build_project, mpi):
    wrappers = (f"-DMPI_C_COMPILER={mpi.cc}", f"-DMPI_CXX_COMPILER=mpicxx.{mpi.name}")
    folder = build_project("compat_project", *wrappers)
    assert mpi.launch(2, folder / "pair").stdout == "got 1 of 2\n"


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_shmem_project_gets_our_header_under_mpicc(run, prefix, build_project, mpi):
    folder = build_project("shmem_project", f"-DCMAKE_C_COMPILER={mpi.cc}")
    assert run(prefix / "bin/pmr", "run", "-n", 3, folder / "count").stdout == "pmr counts 3\n"


def test_pkg_config_builds_an_openshmem_program(run, prefix, tmp_path):
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "pmr-shmem", env=env).stdout)
    run("cc", HERE / "shmem_project/count.c", *flags, "-o", tmp_path / "count")
    assert run(prefix / "bin/pmr", "run", "-n", 2, tmp_path / "count").stdout == "pmr counts 2\n"


@pytest.mark.parametrize("tool", ["pkg-config", "pmr config"])
def test_compat_flags_add_to_the_others(run, prefix, tool):
    def flags(*words):
        command = ("pkg-config",) if tool == "pkg-config" else (prefix / "bin/pmr", "config")
        env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
        return set(shlex.split(run(*command, *words, "--cflags", "--libs", env=env).stdout))

    plain, compat = (["pmr"], ["pmr-compat"]) if tool == "pkg-config" else ([], ["--compat"])
    assert flags(*compat) == flags(*plain) | {"-DPMR_COMPAT"}


@pytest.mark.parametrize(
    ("request_words", "complaint"),
    [("99", "compatible with requested version"), ("COMPONENTS fortran", "enabled Fortran")],
)
def test_find_package_refuses(run, prefix, tmp_path, request_words, complaint):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\n"
        "project(user C)\n"
        f"find_package(pmr {request_words} REQUIRED)\n"
    )
    result = run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, check=False)
    assert result.returncode != 0
    assert complaint in " ".join(result.stderr.split())


@pytest.mark.parametrize("tool", ["pkg-config", "pmr config"])
def test_flags_build_a_program(run, prefix, tmp_path, tool):
    command = ("pkg-config", "pmr") if tool == "pkg-config" else (prefix / "bin/pmr", "config")
    flags = run(*command, "--cflags", "--libs", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    run("cc", HERE / "c_project/ring.c", *shlex.split(flags.stdout), "-o", tmp_path / "ring")
    assert run(prefix / "bin/pmr", "run", "-n", 2, tmp_path / "ring").stdout == "2 ranks, sum 1\n"


@pytest.mark.slow
def test_a_build_without_headers_and_a_rebuild_after_changes(run, cmake_build):
    sources, folder, build = cmake_build(*NO_HEADERS)
    assert built_providers(run, folder) == set()
    info = run(folder / "bin/pmr", "info").stdout
    ring = (folder / "bin/pmr", "run", "-n", 2, folder / "tests/packaging/ctest/ring")
    for provider, package in ("verbs", "libibverbs-dev"), ("ofi", "libfabric-dev"):
        assert re.search(rf"^ +{provider} +no .*{package}", info, re.MULTILINE)
        assert package in run(*ring, env={"PMR_PROVIDER": provider}, check=False).stderr
    for provider in "shm", "tcp":
        job = run(*ring, env={"PMR_PROVIDER": provider, "PMR_TCP_INTERFACE": "lo"})
        assert job.stdout == "2 ranks, sum 1\n"

    run("cmake", "-UCMAKE_FIND_ROOT_PATH*", folder)
    for package in ("core/cmd/pmr", "cbind/gocore"):
        added = 'package main\n\nfunc init() { println("added later") }\n'
        (sources / package / "added.go").write_text(added)
    header = sources / "cbind/include/pmr.h"
    header.write_text(re.sub(r'(PMR_VERSION) ".*"', r'\1 "7.8.9"', header.read_text()))
    build()

    assert built_providers(run, folder) == {"verbs", "ofi"}
    info = run(folder / "bin/pmr", "info")
    assert "7.8.9" in info.stdout
    assert "added later" in info.stderr
    assert "added later" in run(folder / "tests/packaging/ctest/ring").stderr
    assert "7.8.9" in (folder / "include/pmr.h").read_text()


def test_configuring_says_why_a_provider_is_left_out(run, tmp_path):
    def said(*options):
        result = run("cmake", *options, HERE.parents[1], cwd=tmp_path)
        return result.stdout + result.stderr

    text = said(*NO_HEADERS, "-DPMR_VERBS=OFF")
    assert "verbs: left out, since PMR_VERBS is off" in text
    assert "ofi: left out, since rdma/fabric.h was not found. Install libfabric-dev" in text

    header = tmp_path / "own headers/rdma/fabric.h"
    header.parent.mkdir(parents=True)
    own = f"-DPMR_OFI_INCLUDE_DIR={header.parents[1]}"
    header.write_text("#define FI_MAJOR_VERSION 1\n#define FI_MINOR_VERSION 8\n")
    assert "is too old" in said(own)
    header.write_text("#define FI_MAJOR_VERSION 2\n#define FI_MINOR_VERSION 0\n")
    assert f"ofi: built with {header}" in said(own)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (NO_HEADERS, "verbs would be left out, since infiniband/verbs.h was not found. Install"),
        (["-DPMR_OFI=OFF"], "ofi would be left out, since PMR_OFI is off"),
    ],
    ids=["no headers", "turned off"],
)
def test_a_build_of_all_providers_fails_without_one(run, tmp_path, options, cause):
    command = ("cmake", "-DPMR_ALL_PROVIDERS=ON", *options, HERE.parents[1])
    result = run(*command, cwd=tmp_path, check=False)
    assert result.returncode != 0
    assert cause in " ".join(result.stderr.split())


@pytest.mark.parametrize("version", [None, "1.9.7", "1.19.8"])
def test_missing_or_old_go_is_named(run, only_tools, tmp_path, version):
    variables = only_tools("cmake", "make")
    if version:
        go = variables["PATH"] / "go"
        go.write_text(f"#!/bin/sh\necho go version go{version} linux/amd64\n")
        go.chmod(0o755)
    only_path = "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"
    result = run("cmake", only_path, HERE.parents[1], cwd=tmp_path, env=variables, check=False)
    message = " ".join(result.stderr.split())
    assert result.returncode != 0
    assert re.search(r"pmr needs Go 1\.\d+ or newer", message)
    assert (f"go{version}" if version else "found no go command") in message
