"""README.md and the pages in docs/, as the tests see them."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PROGRAMS = {"python": "py", "fortran": "f90", "c": "c", "cpp": "cpp"}
COMMANDS = ("sh", "console")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    saved_as: str | None

    def __str__(self):
        return f"{self.page}:{self.line}"


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.name, path.read_text()
        self.blocks, self.links, self.anchors = [], [], set()
        headings, paragraph = Counter(), ""
        tokens = MarkdownIt("commonmark").enable("table").parse(self.text)
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.type in ("fence", "code_block"):
                named = re.search(r"Save\sthis\sas\s`(.*)`:$", paragraph)
                place = self.name, token.map[0] + 1
                self.blocks.append(Block(*place, token.info, token.content, named and named[1]))
                paragraph = ""
            elif token.type == "inline":
                paragraph = token.content
                for child in token.children:
                    self.links += filter(None, (child.attrGet("href"), child.attrGet("src")))
                if before.type == "heading_open":
                    words = "".join(child.content for child in token.children)
                    # As GitHub makes them.
                    anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
                    self.anchors.add(f"{anchor}-{headings[anchor]}" if headings[anchor] else anchor)
                    headings[anchor] += 1


PAGES = {path.name: Page(path) for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
# The Python blocks of these pages are the cells of one kernel, which tests/notebooks runs.
NOTEBOOKS = sorted({block.page for block in BLOCKS if block.text.startswith("%")})


@dataclass(frozen=True)
class Command:
    """What a reader types in one go, and what the page shows as its output, if it does."""

    block: Block
    text: str
    shown: str | None = None


def commands(page):
    """An sh block is one script. In a console block, each line that begins with $ is one."""
    for block in page.blocks:
        text = re.sub(r" *\\\n *", " ", block.text)
        if block.language == "sh":
            yield Command(block, text)
        elif block.language == "console":
            for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                typed, _, shown = part.partition("\n")
                if keys := re.findall(r"^\(gdb\) (.*\n)", shown, re.MULTILINE):
                    typed += f" <<'END'\n{''.join(keys)}END"
                yield Command(block, f"{typed}\n", shown)
