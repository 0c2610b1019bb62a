"""The counts of messages and bytes that tools and `pmr top` read."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("provider", ["shm", "tcp", pytest.param("ofi", marks=pytest.mark.slow)])
def test_every_call_is_counted_by_world_rank_and_provider(compile_c, launch, provider):
    program = compile_c(Path(__file__).with_name("traffic.c"))
    env = {"PMR_PROVIDER": provider, "PMR_TCP_INTERFACE": "lo", "PMR_OFI_PROVIDER": "shm"}
    launch(3, program, "every_kind_of_call", "pauses", env=env)
