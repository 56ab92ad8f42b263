"""A report as a LaTeX document, for any engine and with packages that every TeX has."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from verify.report.contents.document import (
    Badge,
    Block,
    Card,
    Facts,
    Folded,
    Inline,
    Label,
    Link,
    Math,
    Outline,
    Paragraph,
    Section,
    Table,
)
from verify.report.contents.formulas import GREEK
from verify.report.contents.report import TITLE, Report
from verify.report.contents.sections import sections
from verify.report.text.words import plain

_PREAMBLE = r"""% generator: netproof
\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{amsmath,amssymb,array,graphicx,longtable}
\renewcommand{\arraystretch}{1.25}
\setlength\parindent{0pt}\setlength\parskip{3pt}\setlength\LTpre{4pt}\setlength\LTpost{4pt}
\newcommand\fit[1]{\sbox0{#1}\ifdim\wd0>.93\linewidth
  \resizebox{.93\linewidth}{!}{\usebox0}\else\box0 \fi}
\newcommand\room{\par\vskip7\baselineskip\penalty-300\vskip-7\baselineskip\medskip}
\newcommand\fact[2]{\par\hangindent1em\textit{#1:} #2\par}
\newenvironment{details}{\par\nopagebreak\footnotesize\parskip0pt\leftskip1em}{\par}
\begin{document}
\raggedright\small"""
_HEADINGS = ("section", "subsection", "subsubsection", "paragraph")
_FOR_THE_SCREEN = ("Certificate", "Replay", "Family")
_SIGNS = {
    "≤": "le",
    "≥": "ge",
    "≠": "ne",
    "≈": "approx",
    "∞": "infty",
    "∈": "in",
    "·": "cdot",
    "→": "to",
    "±": "pm",
    "‖": "|",
    "\N{MULTIPLICATION SIGN}": "times",
}
_MATH = _SIGNS | GREEK
_LETTERS = ("ss", "o", "O", "l", "L", "ae", "AE", "oe", "OE")
_SPECIAL = {
    **{c: f"\\{c}" for c in "#%&"},
    **{c: f"{{{c}}}" for c in "[]"},
    "*": r"{*}\allowbreak{}",
    # The typewriter font holds these as themselves, whatever the encoding.
    **{c: rf"\texttt{{\char{ord(c)}}}" for c in '\\{}$^~"`'},
    **{c: f"${c}$" for c in "<>|"},
    **{c: f"$\\{name}$" for c, name in _MATH.items()},
    "\N{MINUS SIGN}": "$-$",
    "_": r"\_\allowbreak{}",
    "-": "-{}",
    "/": r"/\allowbreak{}",
    "\N{PRIME}": "$'$",
    "…": r"\ldots{}",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{LEFT DOUBLE QUOTATION MARK}": "``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "''",
    **{c: f"\\{name}{{}}" for c, name in zip("ßøØłŁæÆœŒ", _LETTERS)},
    "\N{LATIN SMALL LETTER DOTLESS I}": r"\i{}",
}
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvc"))
_LONGEST_TEXT = 3000  # characters


def _character(c: str) -> str:
    if c in _SPECIAL or c.isascii():
        return _SPECIAL.get(c, c)
    base, *marks = list(unicodedata.normalize("NFD", c))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(c):04X}{{]}}"


def escaped(text: str) -> str:
    line = plain(text, _LONGEST_TEXT)
    line = " " * text.startswith(" ") + line + " " * text.endswith(" ")
    line = re.sub(
        r'(?<![^\s(])"([^"]*)"',
        "\N{LEFT DOUBLE QUOTATION MARK}\\1\N{RIGHT DOUBLE QUOTATION MARK}",
        line,
    )
    line = re.sub("''+", lambda primes: "\N{PRIME}" * len(primes[0]), line)
    return "".join(map(_character, line.replace("<=", "≤").replace(">=", "≥")))


def inline(content: Inline) -> str:
    match content:
        case tuple():
            return "".join(map(inline, content))
        case Math(tex):
            return rf"\leavevmode\fit{{${tex}$}}" if r"\displaystyle" in tex else f"${tex}$"
        case Link(text):
            return escaped(text).replace(".", r".\allowbreak{}")
        case Badge(_, text):
            return rf"\textbf{{{escaped(text)}}}"
    return escaped(content if isinstance(content, str) else content.text)


def _length(content: Inline) -> int:
    if isinstance(content, tuple):
        return sum(map(_length, content))
    return len(content if isinstance(content, str) else content.text)


def _longest_word(content: Inline) -> int:
    if isinstance(content, tuple):
        return max(map(_longest_word, content), default=0)
    if isinstance(content, Math):
        return min(len(content.text), 24)
    words = re.split(r"[ ._/]", content if isinstance(content, str) else content.text)
    return min(max(map(len, words)), 24) + 4 * isinstance(content, Badge)  # which is bold


def _table(table: Table) -> Iterator[str]:
    rows: list[Sequence[Inline]] = [table.headings, *table.rows]
    # Each column gets room for its longest word, and the rest goes by the length of its cells.
    least = [3 + max(map(_longest_word, column)) for column in zip(*rows)]
    wishes = [max(map(_length, column[1:]), default=0) ** 0.8 for column in zip(*rows)]
    spare = max(110 - sum(least), 0) / (sum(wishes) or 1)
    needs = [width + spare * wish for width, wish in zip(least, wishes)]
    columns = "".join(
        r">{\raggedright\arraybackslash}"
        rf"p{{\dimexpr{0.97 * need / sum(needs):.3f}\linewidth-2\tabcolsep}}"
        for need in needs
    )
    head, *body = (" & ".join(map(inline, row)) + r" \\" for row in rows)
    yield from (rf"{{\footnotesize\tabcolsep3pt\begin{{longtable}}{{{columns}}}", r"\hline", head)
    yield from (r"\hline\endhead\hline\endfoot", *body, r"\end{longtable}}")


def _outline(lines: Sequence[str]) -> Iterator[str]:
    yield r"\begin{details}"
    for line in lines:
        indent = min(len(line) - len(line.lstrip()), 12) // 2
        yield rf"\par\hangindent{indent + 2}em\hspace*{{{indent + 1}em}}{escaped(line.strip())}"
    yield r"\end{details}"


def _card(card: Card) -> Iterator[str]:
    head = rf"\textsf{{{escaped(card.title)}}}: {inline(card.badge)} ({escaped(card.strength)})"
    yield rf"\par\medskip {head}\par\nopagebreak {inline(card.text)}"
    for block in card.blocks:
        if isinstance(block, Facts):
            rows = (row for row in block.rows if row[0] not in _FOR_THE_SCREEN)
            yield r"\begin{details}"
            yield from (rf"\textit{{{name}:}} {inline(value)}\quad" for name, value in rows)
            yield r"\end{details}"
        else:
            yield from _blocks([block], 0)


def _blocks(blocks: Sequence[Block], level: int) -> Iterator[str]:
    """Pictures are left to the page."""
    for block in blocks:
        match block:
            case Paragraph(content):
                yield rf"\par {inline(content)}\par"
            case Label(text):
                yield rf"\room\textsc{{{escaped(text)}}}\par\nopagebreak"
            case Facts(rows):
                yield from (rf"\fact{{{name}}}{{{inline(value)}}}" for name, value in rows)
            case Folded(summary, inner):
                yield rf"\begin{{details}}\textit{{{escaped(summary)}:}}\end{{details}}\nopagebreak"
                yield from _blocks(inner, level)
            case Outline(lines):
                yield from _outline(lines)
            case Table():
                yield from _table(block)
            case Section(title, _, inner):
                yield rf"\{_HEADINGS[level]}*{{{escaped(title)}}}"
                yield from _blocks(inner, level + 1)
            case Card():
                yield from _card(block)


def latex(report: Report) -> str:
    title = rf"{{\LARGE\bfseries {TITLE}\par}}"
    return "\n".join([_PREAMBLE, title, *_blocks(sections(report, 0), 0), r"\end{document}", ""])
