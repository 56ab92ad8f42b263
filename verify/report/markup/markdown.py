"""A report in GitHub's Markdown."""

import html
import re
from collections.abc import Iterator, Sequence

from verify.report.contents.document import (
    Badge,
    Block,
    Card,
    Code,
    Facts,
    Folded,
    Inline,
    Link,
    Math,
    Outline,
    Paragraph,
    Picture,
    Section,
    Table,
)
from verify.report.contents.sections import TITLE, Report, sections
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


def _inline(content: Inline) -> str:
    match content:
        case str():
            return _words(content)
        case Code(text):
            return f"`{text}`"
        case Math(tex, text):
            # GitHub typesets only so many formulas on a page, so plain numbers stay text.
            return f"$`{tex}`$" if tex.startswith(r"\displaystyle") else _words(text)
        case Link(text, target):
            # Certificates are rarely committed, so a link to one would be dead.
            name = _words(text.replace("[", "(").replace("]", ")"))
            return f"[{name}]({target})" if target[0] == "#" else name
        case Badge(status, text):
            return text if status == "proved" else f"**{text}**"
    return "".join(map(_inline, content))


def _table(table: Table) -> str:
    kept = [i for i, heading in enumerate(table.headings) if heading != "Certificate"]
    rows: list[Sequence[Inline]] = [table.headings, *table.rows]
    lines = [f"| {' | '.join(_inline(row[i]) for i in kept)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(kept) + "|", *lines[1:]])


def _outline(lines: Sequence[str]) -> Iterator[str]:
    indents: list[int] = []
    for line in lines:
        indent = len(line) - len(line.lstrip())
        indents = [*(outer for outer in indents if outer < indent), indent]
        yield f"{'  ' * (len(indents) - 1)}- {escaped(plain(line, 300))}"


def _heading(level: int, title: str, anchor: str) -> str:
    return f'{"#" * level} <a name="{anchor}"></a>{escaped(title)}'


def _blocks(blocks: Sequence[Block], level: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(content):
                yield _paragraph(_inline(content))
            case Facts(rows):
                yield "\n".join(f"- **{name}:** {_inline(value)}" for name, value in rows)
            case Table():
                yield _table(block)
            case Outline(lines):
                yield "\n".join(_outline(lines))
            case Picture(file, caption, _) if file:
                yield f"![Figure]({file})"
                yield escaped(caption)
            case Folded(summary, inner):
                yield f"<details><summary>{html.escape(summary)}</summary>"
                yield from _blocks(inner, level)
                yield "</details>"
            case Section(title, anchor, inner):
                yield _heading(level, title, anchor)
                yield from _blocks(inner, level + 1)
            case Card():
                yield f"{_heading(level, block.title, block.anchor)}: {_inline(block.badge)}"
                yield escaped(block.text)
                yield from _blocks(block.blocks, level + 1)


def markdown(report: Report) -> str:
    """A long report leaves the tables of instances to the HTML page and the JSON."""
    parts = sections(report, _INSTANCES_IN_SHORT_REPORT * report.is_short)
    contents = " · ".join(_inline(Link(part.title, f"#{part.anchor}")) for part in parts)
    opening = ["<!-- generator: netproof -->", f"# {TITLE}", contents]
    return "\n\n".join(filter(None, [*opening, *_blocks(parts, 2)])) + "\n"
