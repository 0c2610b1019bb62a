"""A trace of ranks on several hosts. Package core/trace tests clocks that are wrong."""

from pathlib import Path

import pytest
from site_jobs import User
from timelines import named, read_trace

pytestmark = pytest.mark.once

SOURCE = Path(__file__).parents[1] / "tools/traced.c"


def test_a_trace_comes_from_other_hosts(ssh_site, run, start, compile_c):
    path = ssh_site.home / "job.pftrace"
    options = "--hosts", "host0,host1", "--trace", path, "--trace-limit", "100K"
    job = User(run, start, ssh_site.login).run(*options, compile_c(SOURCE), "steps", 1000)
    assert "from the middle of ranks 0 and 1" in job.stderr
    tracks = read_trace(path)
    ours, theirs = (named(tracks[f"rank {rank}"], "allreduce") for rank in (0, 1))
    assert Path(theirs[0].file) == SOURCE
    overlaps = [a.begin <= b.end and b.begin <= a.end for a, b in zip(ours, theirs, strict=True)]
    assert sum(overlaps) > 0.9 * len(overlaps) > 500
