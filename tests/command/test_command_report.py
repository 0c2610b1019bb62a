"""`pmr report` on a stored profile. Package core/report tests what it says."""

import shutil
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

STORED = Path(__file__).parents[2] / "core/report/testdata/version-1.json"
VERDICT = "The others wait for rank 1 on host a, mostly in allreduce at solver.f90:41."


@pytest.fixture
def report(run, tmp_path):
    shutil.copy(STORED, tmp_path / "job.json")
    return lambda *words, **options: run("pmr", "report", *words, cwd=tmp_path, **options)


def test_text(report):
    text = report("job.json").stdout
    assert VERDICT in text
    assert report("/dev/stdin", input=STORED.read_text()).stdout == text
    assert "Call sites (1 of 3" in report("--top", 1, "job.json").stdout


@pytest.mark.parametrize(
    ("words", "page"),
    [
        ("job.json --html", "job.html"),
        ("--html job.json", "job.html"),
        ("job.json --html page", "page"),
        ("--html page job.json", "page"),
        ("--html=page job.json", "page"),
    ],
)
def test_page(report, tmp_path, words, page):
    assert report(*words.split()).stderr == f"pmr report: wrote {page}\n"
    html = (tmp_path / page).read_text()
    assert html == report("job.json", "--html", "-").stdout
    assert html.startswith("<!DOCTYPE html>")
    assert VERDICT in html
    assert html.count("<svg") == 2
    assert not any(word in html for word in ("src=", "href=", "url(", "@import", "<script"))


def test_a_folders_page_lies_beside_it_and_its_name_stays_text(report, run, tmp_path):
    folder = "records\x1b[2J"
    settings = {"PMR_TOOLS": "profile", "PMR_RECORDS": tmp_path / folder}
    run(sys.executable, "-c", "import pmr; pmr.init()", env=settings)
    assert report(f"{folder}/", "--html").stderr == "pmr report: wrote records\\x1b[2J.html\n"
    assert (tmp_path / f"{folder}.html").exists()


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("", 2, "give one profile"),
        ("job.json job.json", 2, "give one profile"),
        ("job.json --top -1", 2, "--top takes a number"),
        ("job.json --trace new --html", 2, "[html json trace]"),
        ("none.json", 1, "cannot read the profile none.json: no such file"),
        ("cut.json --html old.html", 1, "cannot read the profile cut.json: it is truncated"),
        ("old.html", 1, "cannot read the profile old.html: it is not a profile"),
        ("/dev/zero", 1, "it is not a profile"),
        ("job.json --html job.json", 1, "job.json is a profile, which the page would replace"),
        ("job.json --html none/page.html", 1, "there is no folder none"),
        ("none\x1b[2J --trace new", 1, r"none\x1b[2J: no such file"),
        ("job.json --json=", 1, "the name is empty"),
        ("job.json --trace new", 1, "--trace takes a folder"),
    ],
)
def test_refusals_change_no_file(report, tmp_path, words, status, complaint):
    (tmp_path / "cut.json").write_bytes(STORED.read_bytes()[:1000])
    (tmp_path / "old.html").write_text("<p>precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    refusal = report(*words.split(), check=False)
    assert (refusal.returncode, refusal.stdout) == (status, "")
    assert complaint in refusal.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
