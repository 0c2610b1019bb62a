"""The Fortran reference: the modules' declarations, in the order and with the words of the C one.

What differs in Fortran comes from the comment on a declaration, and from the tables in its manual.
"""

import re
from collections import defaultdict

from entries import Entry, Section

INTRODUCTION = """Modules pmr and pmr_mpi have the calls of pmr.h, so the descriptions are C's, followed by
what is particular to Fortran. Arrays give their own types and counts, an absent argument stands for NULL,
and axes and indices count from 1. Every subroutine also takes optional stat and errmsg.
An argument with = is given by keyword only. c_default is the default integer kind."""
LEFT_OUT = ("stat", "errmsg")
KEYWORDS = "use_keywords"  # the arguments after it have no position
# The forms that only Fortran has are described with the call that they vary.
VARIANT = re.compile(r"_(bytes|arrays)$")

PROCEDURE = re.compile(
    r"^( +)(?:recursive |pure )*(?P<kind>subroutine|(?:\w\S* )?function) (?P<name>\w+)"
    r"\((?P<dummies>[^)]*)\)(?: result\((?P<result>\w+)\))?.*\n(?P<body>(?s:.*?))^\1end ",
    re.MULTILINE,
)
COMMENT = r"(?P<comment>(?:^ +!.*\n)*)"
TYPE = re.compile(COMMENT + r"^ +type, public.*:: (?P<name>\w+)\n(?s:.*?)end type", re.MULTILINE)
GENERIC = re.compile(r"^ +interface (\w+)\n((?s:.*?))^  end interface", re.MULTILINE)
CONSTANTS = re.compile(r"^ +(.*), parameter, public :: (.*)", re.MULTILINE)


def split(text):
    """The items of a list, whose commas may also stand within parentheses."""
    return re.findall(
        r"(?:[^,\s(]|\((?:[^()]|\([^()]*\))*\))(?:[^,(]|\((?:[^()]|\([^()]*\))*\))*", text
    )


def describe_call(name, procedures):
    """One form for each list of arguments, with all the types that its specific procedures take."""
    forms = defaultdict(lambda: defaultdict(list))
    for procedure in procedures:
        listed = [dummy for dummy in split(procedure["dummies"]) if dummy not in LEFT_OUT]
        by_position = listed[: listed.index(KEYWORDS)] if KEYWORDS in listed else listed
        dummies = [dummy for dummy in listed if dummy != KEYWORDS]
        shown = ", ".join(dummy if dummy in by_position else f"{dummy}=" for dummy in dummies)
        kind = "call" if procedure["kind"] == "subroutine" else procedure["kind"]
        result = procedure["result"]
        form = forms[f"{kind} {name}({shown})" + (f" result({result})" if result else "")]
        for attributes, entities in re.findall(r"(\w.*) :: ([^!\n]*)", procedure["body"]):
            for entity in split(entities):
                dummy, shape = re.match(r"(\w+)(\(.*\)|)", entity).groups()
                if dummy in (*dummies, result):
                    form[dummy].append((*split(attributes), shape))
    for head, form in forms.items():
        yield head
        for dummy, variants in form.items():
            types = " | ".join(dict.fromkeys(variant[0] for variant in variants))
            shapes = {variant[-1] for variant in variants}
            shape = shapes.pop() if len(shapes) == 1 else "(..)"
            yield f"  {', '.join((types, *variants[0][1:-1]))} :: {dummy}{shape}"


def read_module(path):
    """Each public name's declaration and its own comment."""
    text = re.sub(r" *&\n +", " ", path.read_text())
    procedures = {found["name"]: found for found in PROCEDURE.finditer(text)}
    specifics = defaultdict(list, {name: [name] for name in procedures})
    for name, body in GENERIC.findall(text):
        listed = ", ".join(re.findall(r"procedure :: (.*)", body))
        specifics[name] += split(listed) + [found["name"] for found in PROCEDURE.finditer(body)]
    code, comments = defaultdict(list), {}
    for found in TYPE.finditer(text):
        lines = found[0].removeprefix(found["comment"]).splitlines()
        hidden = slice(1, -1) if "    private" in lines else slice(0)
        del lines[hidden]
        code[found["name"]] += [line[2:] for line in lines if "private" not in line]
        comments[found["name"]] = re.sub(r" +! ", "", found["comment"]).strip()
    for alias, name in re.findall(r"(pmr_\w+) => (pmr_\w+)", text):
        code[alias].append(f"type({alias})  ! another name for type({name})")
    for kind, constants in CONSTANTS.findall(text):
        for constant in split(constants):
            code[constant.split()[0]].append(f"{kind}, parameter :: {constant}")
    for name, listed in specifics.items():
        if re.match("pmr_(?!fortran_)", name):
            code[name] += describe_call(name, [procedures[one] for one in dict.fromkeys(listed)])
    return code, comments


def manual_notes(root):
    """The rows of the manual's tables of calls, by the names that they begin with."""
    notes = defaultdict(list)
    for calls, note in re.findall(
        r"^\| (`pmr_.*?) \| (.+) \|$", (root / "docs/fortran.md").read_text(), re.MULTILINE
    ):
        for name in re.findall(r"`(pmr_\w+)", calls):
            notes[name].append(f"{calls}: {note}")
    return notes


def read(root, c_sections):
    code, comments = {}, {}
    for path in sorted((root / "fortran").glob("*.f90")):
        declared, described = read_module(path)
        code |= declared
        comments |= described
    notes = manual_notes(root)
    # These are not what C has under their names, if it has them.
    own = [name for name in ("pmr_array", "pmr_index") if name in code]
    sections = [Section("Fortran", [Entry(INTRODUCTION)])]
    sections[0].entries += [Entry(comments[name], [name], code.pop(name)) for name in own]
    in_c = {
        name.lower() for section in c_sections for entry in section.entries for name in entry.names
    }

    for c_section in c_sections:
        entries = []
        for c_entry in c_section.entries:
            entry = Entry(c_entry.description)
            for c_name in c_entry.names:
                remark = re.search(rf"\b{c_name} = .*/\* (.*) \*/", "\n".join(c_entry.code))
                for name in list(code):
                    if (name if name in in_c else VARIANT.sub("", name)) == c_name.lower():
                        entry.names.append(name)
                        entry.code += code.pop(name)
                        entry.code[-1] += f"  ! {remark[1]}" if remark else ""
                        entry.notes += [note for note in notes[name] if note not in entry.notes]
            if entry.names or not c_entry.names:
                entries.append(entry)
        title = c_section.title.partition(": ")[2]
        if any(entry.names for entry in entries):
            if title:
                sections.append(Section(title, entries))
            elif c_section is c_sections[0]:
                sections.append(Section("Types and constants", entries[1:]))
            else:
                sections.append(
                    Section(f"Module {c_section.title.removesuffix('.h')}", entries[1:])
                )
    rest = [Entry(comments.get(name, ""), [name], code[name], notes[name]) for name in code]
    sections[0].entries += rest
    return sections
