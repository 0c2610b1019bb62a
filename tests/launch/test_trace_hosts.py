"""A trace of ranks on several hosts. Package core/trace tests how closely their clocks are set."""

import statistics
from pathlib import Path

import pytest
from site_jobs import User
from timelines import named, read_trace

pytestmark = pytest.mark.once

SOURCE = Path(__file__).parents[1] / "tools/traced.c"


def test_hosts_whose_clocks_are_an_hour_apart_share_one_time(ssh_site, run, start, compile_c):
    program = compile_c(SOURCE, Path(__file__).with_name("wrong_clock.c"), flags=("-rdynamic",))
    path = ssh_site.home / "job.pftrace"
    options = "--hosts", "host0,host1", "--trace", path, "--trace-limit", "100K"
    job = User(run, start, ssh_site.login).run(*options, program, "steps", 1000)
    assert "from the middle of ranks 0 and 1" in job.stderr
    tracks = read_trace(path)
    ours, theirs = (named(tracks[f"rank {rank}"], "allreduce") for rank in (0, 1))
    assert Path(theirs[0].file) == SOURCE
    apart = [max(a.begin, b.begin) - min(a.end, b.end) for a, b in zip(ours, theirs, strict=True)]
    assert statistics.median(apart) < 1e6  # ns
