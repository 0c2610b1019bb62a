"""Write the reference for C, Fortran and Python as pages of HTML. It needs pmr installed."""

import argparse
import re
from pathlib import Path

import c_headers
import fortran_modules
import jinja2
import pygments
import python_package
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

import pmr

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def highlight(lines, language):
    formatter = HtmlFormatter(cssclass="code")
    return Markup(pygments.highlight("\n".join(lines), get_lexer_by_name(language), formatter))


def prose(text, names):
    """Paragraphs, in which indented lines keep their layout and the page's names are links."""

    def link(word):
        return f'<a href="#{word[0]}">{word[0]}</a>' if word[0] in names else word[0]

    text = re.sub(r"\[([^][]*)\]\([\w.#-]+\)", r"\1", text)  # the manual's links lead nowhere here
    text = re.sub(r"(`+)(.+?)\1", r"<code>\2</code>", str(escape(text)), flags=re.DOTALL)
    text = re.sub(r"\bpmr[_.]\w+", link, text, flags=re.IGNORECASE)
    text = re.sub(r"(?:^  .*\n*)+", r"\n\n<pre>\g<0></pre>\n\n", text, flags=re.MULTILINE)
    parts = re.split(r"(<pre>.*?</pre>)|\n\n", text, flags=re.DOTALL)
    return Markup(
        "\n".join(p if p.startswith("<pre>") else f"<p>{p}</p>" for p in parts if p and p.strip())
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    in_c = c_headers.read(ROOT)
    pages = {
        "Python": python_package.read(),
        "Fortran": fortran_modules.read(ROOT, in_c),
        "C": in_c,
    }
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"highlight": highlight, "prose": prose}
    template = environment.from_string((HERE / "page.html").read_text())
    colors = HtmlFormatter(style="friendly", nobackground=True).get_style_defs(".code")
    folder.mkdir(parents=True, exist_ok=True)
    for language, sections in pages.items():
        names = {name for section in sections for entry in section.entries for name in entry.names}
        page = folder / f"{language.lower()}.html"
        common = {"languages": pages, "version": pmr.__version__, "colors": Markup(colors)}
        page.write_text(
            template.render(language=language, sections=sections, names=names, **common)
        )
        print(f"{page}: {len(names)} names")


if __name__ == "__main__":
    main()
