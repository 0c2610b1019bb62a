"""The Python reference: the installed package's docstrings, and the types in its source and stubs."""

import ast
import functools
import inspect
import re
from collections import defaultdict
from pathlib import Path

from entries import Entry, Section

import pmr


@functools.cache
def sources():
    paths = sorted(Path(pmr.__file__).parent.iterdir())
    return {path: ast.parse(path.read_text()) for path in paths if path.suffix in (".py", ".pyi")}


def definitions():
    """The signatures and the attributes' docstrings in the package's files, by (scope, name)."""
    signatures, docstrings = defaultdict(list), {}
    for path, module in sources().items():
        classes = [node for node in ast.walk(module) if isinstance(node, ast.ClassDef)]
        for scope in module, *classes:
            owner = getattr(scope, "name", path.stem)
            for node, after in zip(scope.body, [*scope.body[1:], None], strict=False):
                if isinstance(node, ast.FunctionDef):
                    result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
                    signatures[owner, node.name].append(f"({ast.unparse(node.args)}){result}")
                elif isinstance(node, ast.AnnAssign):
                    name = ast.unparse(node.target)
                    signatures[owner, name].append(f": {ast.unparse(node.annotation)}")
                    if isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant):
                        docstrings[owner, name] = after.value.value
    return signatures, docstrings


def aliases(sections):
    """The definitions of the names that stand for types in these sections' signatures."""
    known = {}
    for tree in sources().values():
        for node in ast.walk(tree):
            if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
                known[ast.unparse(node.target)] = ast.unparse(node.value)
            elif isinstance(node, ast.Assign) and re.match(r"_?[A-Z][a-z]\w* ", ast.unparse(node)):
                known[ast.unparse(node.targets[0])] = ast.unparse(node.value)
    lines = [line for section in sections for entry in section.entries for line in entry.code]
    used = set()
    for line in lines:  # which grow with each definition
        for name in (set(re.findall(r"\w+", line)) & set(known)) - used:
            used.add(name)
            lines.append(known[name])
    code = [f"{name} = {known[name]}" for name in sorted(used)]
    return Entry("These abbreviate the types above, and cannot be imported.", sorted(used), code)


def read():
    signatures, docstrings = definitions()

    def describe(owner, name, scopes):
        member = inspect.getattr_static(owner, name)
        places = [(scope, name) for scope in scopes]
        if inspect.isfunction(member):
            places.append((Path(member.__code__.co_filename).stem, member.__name__))
        forms = next((signatures[place] for place in places if place in signatures), [])
        if callable(member):
            forms = forms or [str(inspect.signature(member))]
        else:
            forms = [": " + form.rpartition(" -> ")[2].removeprefix(": ") for form in forms[:1]]
        if inspect.isclass(owner):
            forms = [re.sub(r"^\(\w+(: \w+)?(, /)?(, )?", "(", form) for form in forms]  # self
        written = [docstrings[place] for place in places if place in docstrings]
        is_value = type(member).__module__ == "builtins" and not hasattr(member, "__get__")
        description = (
            "".join(written[:1]) if is_value and not callable(member) else inspect.getdoc(member)
        )
        full_name = f"{owner.__name__}.{name}"
        return Entry(description or "", [full_name], [full_name + form for form in forms or [""]])

    sections = [Section("pmr", [Entry(inspect.getdoc(pmr))])]
    for name in sorted(pmr.__all__):
        item = getattr(pmr, name)
        if not inspect.isclass(item):
            sections[0].entries.append(describe(pmr, name, ["_native"]))
            continue
        ours = [base for base in item.__mro__ if base.__module__.partition(".")[0] == "pmr"]
        base = next(
            base for base in item.__mro__[1:] if base not in ours or base.__name__ in pmr.__all__
        )
        head = f"class pmr.{name}" + ("" if base is object else f"({base.__name__})")
        section = Section(name, [Entry(inspect.getdoc(item), [f"pmr.{name}"], [head])])
        members = {member for base in ours for member in vars(base) if not member.startswith("_")}
        scopes = [base.__name__ for base in ours] + ["_Accesses"]
        section.entries += [describe(item, member, scopes) for member in sorted(members)]
        sections.append(section)
    sections.append(Section("Types", [aliases(sections)]))
    return sections
