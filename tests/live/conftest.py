import pytest
from live_helpers import STUCK_C


@pytest.fixture
def stuck(compile_c, start):
    """stuck(ranks, case, options=(), ...): the launcher of a case of stuck.c."""

    def start_case(ranks, case, options=(), **keywords):
        return start("pmr", "run", "-n", ranks, *options, compile_c(STUCK_C), case, **keywords)

    return start_case
