from pathlib import Path

import pytest


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.json"


@pytest.fixture(scope="module")
def cases(compile_c):
    return compile_c(Path(__file__).with_name("cases.c"))
