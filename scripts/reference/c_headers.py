"""The C reference, from the headers' comments.

A comment describes the declarations that follow it, up to a blank line or the next comment.
One that stands alone is a remark, and starts a section if it begins with a title.
"""

import re

from entries import Entry, Section

FIRST = ("pmr.h", "pmr_mpi.h", "pmr_tool.h", "pmr_calls.h")
# The helpers of the inline functions.
PRIVATE = re.compile(r"pmr_(mpi|compat)_", re.IGNORECASE)

ITEM = re.compile(
    r"""^(?:
        (?P<blank>\n)
      | /\*(?P<comment>(?s:.*?))\*/
      | (?P<macro>\#define\ \w+(?:\(.*?\))?)(?P<value>(?:.*\\\n)+.*|\ .+)
      | static\ inline\ (?P<inline>[^{]*)\ \{
      | PMR_SHMEM\((?P<shmem>.*)\)
      | (?P<declaration>(?:typedef|struct|enum)[^;\n]*\{\n(?s:.*?)^\}.*;|(?!extern\ ")[a-z][^;]*;)
    )""",
    re.MULTILINE | re.VERBOSE,
)
TITLE = re.compile(r"(\w+(?:[ -]\w+){0,2})(?:$|[.:] (.*))", re.DOTALL)


def declared(item):
    """The names that an item declares, and its text."""
    if item["macro"]:
        value = " ..." if "\n" in item["value"] else item["value"]
        return [re.match(r"#define (\w+)", item["macro"])[1]], item["macro"] + value
    if item["shmem"]:
        result, name, parameters = item["shmem"].split(", ", 2)
        return [name], f"{result} {name}({parameters});"
    code = item["declaration"] or item["inline"] + ";"
    code = re.sub(r"__attribute__\(\(.*\)\) |^#.*\n", "", code, flags=re.MULTILINE)
    bare = re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)
    outside, _, body = bare.partition("{")
    own = re.findall(r"(\w+)(?:\(|;| *$)", outside)[:1]
    members = re.findall(r"(?:^|,)\s*(PMR_\w+)\s*(?=[=}])", body, re.MULTILINE)
    return [name for name in own if name != "enum"] + members, code


def is_incidental(name, code, header):
    """A macro that the header withdraws, or a declaration ahead of a definition."""
    if code.startswith(f"typedef struct {name} {name};"):
        return f"\nstruct {name} {{" in header
    return code == f"struct {name};" or f"#undef {name}\n" in header


def read_header(path):
    text = re.sub(r"\*/\n(?=#if|#include)", "*/\n\n", path.read_text())  # a header's own comment
    sections, entry = [Section(path.name)], Entry("")
    for item in ITEM.finditer(text + "\n"):
        if item["blank"] or item["comment"]:
            title = TITLE.fullmatch(entry.description)
            if title and not entry.names and sections[-1].entries:
                sections.append(Section(f"{path.name}: {title[1]}"))
                entry.description = (title[2] or "")[:1].upper() + (title[2] or "")[1:]
            if entry.names or entry.description:
                sections[-1].entries.append(entry)
            lines = (item["comment"] or "").strip()
            entry = Entry(re.sub(r"\n \*(?: (?=\S)|(?=\s))", "\n", lines))
            continue
        names, code = declared(item)
        if PRIVATE.match(names[0]):
            entry = Entry("")
        elif not is_incidental(names[0], code, text):
            entry.names += names
            entry.code.append(code)
    return sections


def wrappers(folder):
    """What pmr_tool.h declares for each call in pmr_calls.h."""
    calls = re.findall(
        r"X\((\w+), \((.*?)\),", (folder / "pmr_calls.h").read_text().split("#define")[-1]
    )
    return [
        Entry(
            f"The number of pmr_{name} and its wrappers' type; register a wrapper; pass the call on.",
            [f"PMR_CALL_{name}", f"pmr_{name}_wrapper", f"pmr_wrap_{name}", f"pmr_next_{name}"],
            [
                f"enum {{ PMR_CALL_{name} }};",
                f"typedef int pmr_{name}_wrapper(pmr_tool *tool{parameters});",
                f"int pmr_wrap_{name}(pmr_tool *tool, pmr_{name}_wrapper *wrapper);",
                f"int pmr_next_{name}(pmr_tool *tool{parameters});",
            ],
        )
        for name, parameters in calls
    ]


def read(root):
    folder = root / "cbind/include"
    others = sorted(path for path in folder.glob("*.h") if path.name not in FIRST)
    paths = [
        *(folder / name for name in FIRST),
        *others,
        *sorted(root.glob("cbind/shmem/include/shmemx*.h")),
    ]
    sections = [section for path in paths for section in read_header(path)]
    sections.append(Section("pmr_tool.h: Wrappers", wrappers(folder)))
    return [section for section in sections if any(entry.names for entry in section.entries)]
