"""The Go packages build for arm64."""

import re
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

ROOT = Path(__file__).resolve().parents[2]
BUILD_SECONDS = 900


def machine_of(run, program):
    return re.search(r"Machine: +(.*)", run("readelf", "-h", program).stdout)[1]


def test_with_no_c_compiler(run, tmp_path):
    """`make lint` has compiled these packages already."""
    options = {"env": {"GOARCH": "arm64", "CGO_ENABLED": 0}, "cwd": ROOT, "timeout": BUILD_SECONDS}
    run("go", "build", "./core/...", **options)
    run("go", "build", "-ldflags=-w", "-o", tmp_path, "./core/cmd/pmr", **options)
    assert machine_of(run, tmp_path / "pmr") == "AArch64"


@pytest.mark.slow
def test_the_whole_of_pmr_with_every_provider(run, tmp_path):
    tools, folder = tmp_path / "tools", tmp_path / "build"
    packages = ("gcc_impl_linux-aarch64", "sysroot_linux-aarch64=2.28")
    run(sys.executable, ROOT / "scripts/conda_install.py", tools, *packages, timeout=BUILD_SECONDS)
    # The providers' headers are the same for every processor.
    cc = f"{tools}/bin/aarch64-conda-linux-gnu-gcc -idirafter /usr/include"
    variables = {"CC": cc, "GOARCH": "arm64"}
    options = ("-DCMAKE_SYSTEM_NAME=Linux", "-DPMR_ALL_PROVIDERS=ON", "-DBUILD_TESTING=OFF")
    run("cmake", "-GNinja", "-S", ROOT, "-B", folder, *options, env=variables)
    run("cmake", "--build", folder, env=variables, timeout=BUILD_SECONDS)
    for name in "bin/pmr", "lib/libpmr_core.so", "lib/libpmr.so.1", "lib/libpmr_shmem.so.1":
        assert machine_of(run, folder / name) == "AArch64"
