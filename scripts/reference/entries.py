"""What a page of the reference is made of."""

from dataclasses import dataclass, field


@dataclass
class Entry:
    """Declarations that share a description. Without any, it is a remark on those that follow."""

    description: str
    names: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Section:
    title: str
    entries: list[Entry] = field(default_factory=list)
