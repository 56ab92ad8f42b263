"""The parts of a report as HTML, for the page and for notebooks."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import lru_cache
from html import escape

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
from verify.report.text.words import printable

BADGE_STYLE = """
.mark { padding: .05em .6em; border-radius: 1em; font-size: .85em; white-space: nowrap;
  color: #14181d; }
.mark.proved { background: #bfe8cc; } .mark.refuted { background: #ffcac2; }
.mark.tested { background: #c9e0ff; } .mark.undecided { background: #ffe49c; }
"""


def text(words: str) -> str:
    return escape(printable(words))


@lru_cache(maxsize=4096)
def _mathml(tex: str) -> str:
    from latex2mathml.converter import convert

    mathml = convert(tex).replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    return re.sub(
        "<mo>(?=&#x0002F;|&#x0007C;)", '<mo lspace="0" rspace="0" stretchy="false">', mathml
    )


def inline(content: Inline) -> str:
    match content:
        case str():
            return text(content)
        case Code(words):
            return f"<code>{text(words)}</code>"
        case Math(tex, words):
            wide = " wide" * tex.startswith(r"\displaystyle")
            return f'<span class="formula{wide}" title="{text(words)}">{_mathml(tex)}</span>'
        case Link(words, target):
            return f'<a href="{escape(target)}">{re.sub(r"(?<=[._])", "<wbr>", text(words))}</a>'
        case Badge(status, words):
            return f'<span class="mark {status}">{text(words)}</span>'
    return "".join(map(inline, content))


def _row(cells: Sequence[Inline], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{inline(cell)}</{tag}>' for cell in cells)}</tr>"


def _figure(picture: Picture) -> str:
    """As an image, a drawing can neither run a script nor clash with the page's ids."""
    count, images = len(picture.panels), []
    for place, svg in enumerate(picture.panels, 1):
        words = f"Panel {place} of {count}. " * (count > 1) + (picture.caption or "A plot")
        source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
        images.append(f'<img alt="{text(words.replace("`", ""))}" src="{source}">')
    caption = f"<figcaption>{inline(prose(picture.caption))}</figcaption>"
    return f"<figure><div>{''.join(images)}</div>{caption}</figure>"


def _card(card: Card, level: int, unfolded: bool) -> str:
    pictures = [block for block in card.blocks if isinstance(block, Picture)]
    rest = [block for block in card.blocks if not isinstance(block, Picture)]
    opened = " open" * (unfolded or card.surprising)
    return (
        f'<details class="claim" id="{card.anchor}" data-verdict="{card.badge.status}"{opened}>'
        f"<summary><b>{text(card.title)}</b> {inline(card.badge)}"
        f" <small>{text(card.strength)}</small>\n<span>{inline(card.text)}</span></summary>\n"
        f"{blocks_html(rest, level + 1)}"
        f'<div class="figures">{blocks_html(pictures)}</div></details>'
    )


def _block(block: Block, level: int, unfolded: bool) -> str:
    match block:
        case Paragraph(content):
            return f"<p>{inline(content)}</p>"
        case Label(words):
            return f'<p class="label">{text(words)}</p>'
        case Facts(rows):
            items = (f"<dt>{text(name)}</dt> <dd>{inline(value)}</dd> " for name, value in rows)
            return f"<dl>{''.join(items)}</dl>"
        case Table(headings, cells):
            body = "\n".join(_row(row, "td") for row in cells)
            head = f"<thead>{_row(headings, 'th')}</thead>" * bool(headings)
            return f'<div class="table"><table>{head}{body}</table></div>'
        case Outline(lines):
            return "<pre>" + "\n".join(map(text, lines)) + "</pre>"
        case Picture():
            return _figure(block)
        case Folded(summary, inner):
            return (
                f"<details><summary>{text(summary)}</summary>{blocks_html(inner, level)}</details>"
            )
        case Section(title, anchor, inner):
            heading = f"<h{level}>{text(title)}</h{level}>"
            body = blocks_html(inner, level + 1, unfolded)
            return f'<section id="{anchor}">{heading}{body}</section>'
    return _card(block, level, unfolded)


def blocks_html(parts: Sequence[Block], level: int = 2, unfolded: bool = False) -> str:
    """Claims are folded to one line each, unless they are `unfolded` or not as expected."""
    return "\n".join(_block(part, level, unfolded) for part in parts)
