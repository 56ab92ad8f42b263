"""What a report is made of, in any format. A plain `str` is text, and every format escapes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from verify.kernel.verdict import Status


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Math:
    """`tex` is made from numbers and parsed formulas alone, never from a user's text."""

    tex: str
    text: str
    in_prose: bool = False


@dataclass(frozen=True)
class Link:
    text: str
    target: str  # an anchor, or a file in the report's folder


@dataclass(frozen=True)
class Badge:
    status: Status
    text: str


Inline: TypeAlias = "str | Code | Math | Link | Badge | tuple[Inline, ...]"
Fact: TypeAlias = tuple[str, Inline]


@dataclass(frozen=True)
class Paragraph:
    content: Inline


@dataclass(frozen=True)
class Label:
    """Says what the cards after it have in common."""

    text: str


@dataclass(frozen=True)
class Facts:
    rows: Sequence[Fact]


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Inline]]


@dataclass(frozen=True)
class Outline:
    lines: Sequence[str]  # indented, as a tree


@dataclass(frozen=True)
class Picture:
    file: str  # within the report's folder; empty if only the HTML page holds the picture
    caption: str  # which may have formulas between backticks
    panels: Sequence[bytes]  # each as SVG, so that a narrow page can stack them


@dataclass(frozen=True)
class Folded:
    """Shown on request."""

    summary: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section:
    title: str
    anchor: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Card:
    """One claim."""

    title: str
    anchor: str
    badge: Badge
    strength: str
    text: Inline
    surprising: bool
    blocks: Sequence[Block]


Block: TypeAlias = Paragraph | Label | Facts | Table | Outline | Picture | Folded | Section | Card


def joined(items: Sequence[Inline], separator: str = ", ") -> Inline:
    return tuple(piece for item in items for piece in (separator, item))[1:]


def facts(rows: Sequence[Fact]) -> Facts:
    """Without the empty ones."""
    return Facts([row for row in rows if row[1]])


def sifted(headings: Sequence[str], rows: Sequence[Sequence[Inline]]) -> Table:
    """A table without its empty columns."""
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    return Table([headings[i] for i in kept], [[row[i] for i in kept] for row in rows])
