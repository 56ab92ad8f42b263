"""A report in GitHub's Markdown."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from verify.report.contents.document import (
    Badge,
    Block,
    Card,
    Code,
    Facts,
    Folded,
    Inline,
    Label,
    Link,
    Math,
    Outline,
    Paragraph,
    Picture,
    Section,
    Table,
)
from verify.report.contents.formulas import prose
from verify.report.contents.report import TITLE, Report
from verify.report.contents.sections import sections
from verify.report.text.words import plain, printable

_ACTIVE = re.compile(
    r"""[\\`*|&#$~@]
    | \](?=[(\[:]) | ^\[(?=.\])    # a link, or a check box
    | (?<![^\W_])_ | _(?![^\W_])   # inside a word, an underscore is no emphasis
    | :(?=//|[\w+-]*:) | (?<=www)\.  # an address, or an emoji's name
    """,
    re.VERBOSE,
)
_OPENS_BLOCK = re.compile(r"^(\d+)([.)])(?= |$)|^([-+=:>])")
_INSTANCES_IN_SHORT_REPORT = 64


def _words(text: str) -> str:
    line = _ACTIVE.sub(r"\\\g<0>", printable(re.sub(r"\s+", " ", text)))
    return re.sub("<(?![ =])", "&lt;", line)


def _paragraph(line: str) -> str:
    return _OPENS_BLOCK.sub(lambda m: f"{m[1] or ''}\\{m[2] or m[3]}", line.strip())


def escaped(text: str) -> str:
    """Text that stays one line of text, in a paragraph or in a table."""
    return _paragraph(_words(text))


def _outline(lines: Sequence[str]) -> Iterator[str]:
    indents: list[int] = []
    for line in lines:
        indent = len(line) - len(line.lstrip())
        indents = [*(outer for outer in indents if outer < indent), indent]
        yield f"{'  ' * (len(indents) - 1)}- {escaped(plain(line, 300))}"


def _heading(level: int, title: str, anchor: str) -> str:
    return f'{"#" * level} <a name="{anchor}"></a>{escaped(title)}'


class _Writer(NamedTuple):
    """GitHub typesets only so many formulas on a page. So plain numbers stay text, and in a long
    report the formulas of prose are code."""

    is_short: bool

    def inline(self, content: Inline) -> str:
        match content:
            case str():
                return _words(content)
            case Code(text):
                return f"`{text}`"
            case Math(tex, text, in_prose):
                if tex.startswith(r"\displaystyle") or (in_prose and self.is_short):
                    return f"$`{tex}`$"
                return f"`{text}`" if in_prose else _words(text)
            case Link(text, target):
                # Certificates are rarely committed, so a link to one would be dead.
                name = _words(text.replace("[", "(").replace("]", ")"))
                if target.startswith("certificates/"):
                    return name
                return f"[{name}]({target if target[0] == '#' else quote(target)})"
            case Badge(status, text):
                return text if status == "proved" else f"**{text}**"
        return "".join(map(self.inline, content))

    def _table(self, table: Table) -> str:
        kept = [i for i, heading in enumerate(table.headings) if heading != "Certificate"]
        rows: list[Sequence[Inline]] = [table.headings, *table.rows]
        lines = [f"| {' | '.join(self.inline(row[i]) for i in kept)} |" for row in rows]
        return "\n".join([lines[0], "|---" * len(kept) + "|", *lines[1:]])

    def _card(self, card: Card, level: int) -> Iterator[str]:
        yield f"{_heading(level, card.title, card.anchor)}: {self.inline(card.badge)}"
        yield _paragraph(self.inline(card.text))
        yield f"**Strength:** {_words(card.strength)}"
        is_open = self.is_short or card.surprising
        yield from self.blocks(card.blocks if is_open else [Folded("Details", card.blocks)], level)

    def blocks(self, blocks: Sequence[Block], level: int) -> Iterator[str]:
        for block in blocks:
            match block:
                case Paragraph(content):
                    yield _paragraph(self.inline(content))
                case Label(text):
                    yield f"**{_words(text)}**"
                case Facts(rows):
                    yield "\n".join(f"- **{name}:** {self.inline(value)}" for name, value in rows)
                case Table():
                    yield self._table(block)
                case Outline(lines):
                    yield "\n".join(_outline(lines))
                case Picture(file, caption, _) if file:
                    words = re.sub(r"[`\[\]]", "", plain(caption, 160)) or "A plot"
                    yield f"![{_words(words)}]({file})"
                    yield _paragraph(self.inline(prose(caption)))
                case Folded(summary, inner):
                    yield f"<details><summary>{html.escape(summary)}</summary>"
                    yield from self.blocks(inner, level)
                    yield "</details>"
                case Section(title, anchor, inner):
                    yield _heading(level, title, anchor)
                    yield from self.blocks(inner, level + 1)
                case Card():
                    yield from self._card(block, level)


def markdown(report: Report) -> str:
    """A long report leaves the tables of instances to the HTML page and the JSON."""
    parts = sections(report, _INSTANCES_IN_SHORT_REPORT * report.is_short)
    writer = _Writer(report.is_short)
    contents = " · ".join(writer.inline(Link(part.title, f"#{part.anchor}")) for part in parts)
    opening = ["<!-- generator: netproof -->", f"# {TITLE}", contents]
    return "\n\n".join(filter(None, [*opening, *writer.blocks(parts, 2)])) + "\n"
