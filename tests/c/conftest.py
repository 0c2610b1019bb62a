import shlex
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def core_library(run):
    """The libpmr_core.so of the pmr that is on PATH."""
    (prefix,) = shlex.split(run("pmr", "config", "--prefix").stdout)
    return Path(prefix, "lib", "libpmr_core.so")
