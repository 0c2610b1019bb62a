"""The manual as a whole: its links, its settings, and that no example goes untested."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from manual_pages import BLOCKS, COMMANDS, PAGES, PROGRAMS, ROOT, Block, commands
from manual_recipes import CHANGES, PREPARATIONS, recipe_of
from manual_recipes import PROGRAMS as RECIPES

pytestmark = pytest.mark.once

# Messages, diagrams and data have no language, or this one.
PLAIN = ("", "text")
LOOKS_LIKE_CODE = re.compile(
    r"^(\$ |(\w+=\S+ )*(pmr (?!\d)[\w-]+( |$)|(cc|gfortran|make|mpirun|pip|python|srun) )"
    r"|import |#include |program |call )",
    re.MULTILINE,
)


def is_covered(block):
    if block.language in PLAIN:
        return not LOOKS_LIKE_CODE.search(block.text)
    if block.language == "console":
        return block.text.startswith("$ ")
    return block.language in (*PROGRAMS, *COMMANDS) or recipe_of(block).file is not None


def test_every_block_is_run_or_is_no_code():
    assert [str(block) for block in BLOCKS if not is_covered(block)] == []


@pytest.mark.parametrize(
    ("language", "text"),
    [("py", "x = 1"), ("bash", "ls"), ("", "pmr run -n 2 ./a"), ("", "$ ls"), ("console", "ls")],
)
def test_a_block_that_nothing_runs_would_be_noticed(language, text):
    assert not is_covered(Block("new.md", 1, language, text, None))


def test_every_recipe_is_used():
    assert set(RECIPES) - {recipe_of(block) for block in BLOCKS} == set()
    assert set(PREPARATIONS) <= set(PAGES)
    scripts = [command.text for page in PAGES.values() for command in commands(page)]
    for change in CHANGES:
        assert any(re.search(change.pattern, script, re.MULTILINE) for script in scripts), change
        assert (ROOT / (change.tested_by or "")).exists(), change
        scripts = [change.apply(script) for script in scripts]


def test_every_link_leads_somewhere():
    anchors = {page.path: page.anchors for page in PAGES.values()}
    broken = []
    for page in PAGES.values():
        for link in map(urlsplit, page.links):
            target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
            found = target.exists() and link.fragment in {"", *anchors.get(target, ())}
            if not found and not link.scheme:
                broken.append(f"{page.name}: {link.geturl()}")
    assert broken == []


def linked_from(name):
    return {urlsplit(link).path.removeprefix("docs/") for link in PAGES[name].links}


def test_the_readme_links_every_page():
    assert set(PAGES) - linked_from("README.md") == {"README.md"}


def test_the_limits_page_links_those_of_other_pages():
    having = {
        name
        for name, page in PAGES.items()
        if any(re.search(r"\blimits?\b", a) for a in page.anchors)
    }
    assert having - linked_from("limits.md") <= {"README.md", "limits.md"}


def test_the_settings_are_those_of_pmr_info(run):
    _heading, *lines = run("pmr", "info").stdout.partition("\nSettings\n")[2].splitlines()
    known = {}
    for line in lines[: lines.index("") if "" in lines else None]:
        name, _value, default, accepts, _meaning = re.split(r"  +", line.strip())
        if "|" in accepts:
            accepts = ", ".join(f"`{value}`" for value in accepts.split("|"))
        known[name] = accepts, default
    rows = re.findall(
        r"^\| `(PMR_\w+)` \| (.*?) \| `(.*?)` \|", PAGES["settings.md"].text, re.MULTILINE
    )
    assert sorted(rows) == sorted((name, *rest) for name, rest in known.items())
    assert len(rows) > 15
