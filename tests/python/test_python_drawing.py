"""Reports and communicators, as Python and Jupyter get them."""

import json
import pickle
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import pmr

pytestmark = pytest.mark.once

STORED = Path(__file__).parents[2] / "core/report/testdata/version-1.json"


def test_a_report_is_what_the_command_shows(run, tmp_path):
    report = pickle.loads(pickle.dumps(pmr.load_report(STORED)))
    assert report.text() == run("pmr", "report", STORED).stdout == f"{report}\n"
    assert len(report.text(top=1)) < len(report.text(top=0))
    assert report.html().lower().startswith("<!doctype html>")
    assert report.data == json.loads(STORED.read_text())
    assert [row["rank"] for row in report.ranks] == list(range(len(report.data["ranks"])))
    assert report.elapsed == max(row["elapsed"] for row in report.ranks) and 0 < report.share < 1
    calls = sum(calls["count"] for rank in report.data["ranks"] for calls in rank.get("calls", ()))
    assert sum(site["count"] for site in report.sites) == calls
    sent = sum(row["bytes"] for row in report.traffic)
    assert sent == sum(row["bytes"] for row in report.providers) > 0 and report.windows
    assert f"rank {report.slow_ranks[0]}" in report.verdict.lower()
    assert str(report.waiting_site["line"]) in report.verdict


def test_a_folder_of_records_is_a_report(run, tmp_path):
    folder = tmp_path / "not UTF-8 \udcff"
    with pytest.raises(ValueError, match="holds no records"):
        pmr.load_report(tmp_path)
    settings = {"PMR_TOOLS": "profile", "PMR_RECORDS": folder}
    run(sys.executable, "-c", "import pmr; pmr.init().barrier()", env=settings)
    assert [(site["call"], site["count"]) for site in pmr.load_report(folder).sites] == [
        ("barrier", 1)
    ]


def test_a_users_names_stay_text(tmp_path):
    profile = json.loads(STORED.read_text())
    for site in profile["sites"]:
        site.update(file="<img src=x>\0.py", line=1, function='"><script>x</script>')
    path = tmp_path / "not UTF-8 \udcff.json"
    path.write_text(json.dumps(profile), encoding="utf-8-sig")

    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(pmr.load_report(path)._repr_html_())
    assert "table" in tags and not tags & {"script", "img", "html"}
    assert "<img src=x>" in "".join(texts)


def test_a_bad_file_is_refused(tmp_path):
    path = tmp_path / "profile.json"
    with pytest.raises(FileNotFoundError):
        pmr.load_report(path)
    for text, words in (STORED.read_text()[:400], "truncated"), ("{}", "not a profile"):
        path.write_text(text)
        with pytest.raises(ValueError, match=rf"profile\.json.*{words}"):
            pmr.load_report(path)


def boxes(html):
    return re.findall(r'<span title="([^"]*)"', html)


def own_box(html):
    (title,) = re.findall(r'<span title="([^"]*)" style="[^"]*bold', html)
    return title


def test_one_rank_alone_draws_a_communicator_and_its_grids():
    def draw(comm):
        comms = comm, comm.cart((0,), True), comm.cart((2, 1, 2), (False, False, True))
        closed = comm.split(0)
        closed.close()
        return [each._repr_html_() for each in (*comms, closed)] if comm.rank == 3 else None

    world, ring, grid, closed = pmr.run(draw, 4, timeout=120)[3]
    assert boxes(world) == [f"rank {rank}" for rank in range(4)] and own_box(world) == "rank 3"
    assert "grid of 4, periodic<" in ring and own_box(ring) == "rank 3 at (3,)"
    assert "2 × 1 × 2, periodic along axis 2" in grid and "(1, :, :)" in grid
    assert len(boxes(grid)) == 4 and own_box(grid) == "rank 3 at (1, 0, 1)"
    assert closed is None


@pytest.mark.parametrize("dims", [(), (1 << 20,), (1024, 1024), (32, 32, 32, 32)])
def test_the_picture_of_a_large_job_stays_small(dims):
    class Large:
        rank, size, revoked, periodic = 777_777, 1 << 20, True, (False,) * len(dims)
        coords = ()

        def failed(self):
            return (777_776,)

        def coords_of(self, rank):
            return tuple(map(int, np.unravel_index(rank, dims)))

    Large.dims = dims
    html = pmr.Comm._repr_html_(Large())
    assert own_box(html).startswith("rank 777777") and len(boxes(html)) <= 2048
    assert "…" in html and "revoked; 1 dead" in html and html.count("line-through") == 1
