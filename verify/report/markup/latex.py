"""A report's tables as a LaTeX document, for any engine and with packages that every TeX has."""

import unicodedata
from collections.abc import Iterator, Sequence

from verify.report.contents.cards import link_to
from verify.report.contents.document import Inline, Link, Math, Table, sifted
from verify.report.contents.sections import (
    FAIRNESS,
    TITLE,
    Report,
    corrections,
    counterexample,
    kind_of,
    loose_table,
    overview,
    verdict_counts,
)
from verify.report.text.terminal import tally
from verify.report.text.words import first_paragraph, plain

_PREAMBLE = r"""% generator: netproof
% Each table can be copied into a document that loads amsmath, amssymb, array and longtable.
\documentclass{article}
\usepackage[a4paper,landscape,margin=18mm]{geometry}
\usepackage{amsmath,amssymb,array,longtable}
\renewcommand{\arraystretch}{1.25}
\begin{document}
\small"""
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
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
_MATH = _SIGNS | {c: unicodedata.name(c).split()[-1].lower().replace("md", "mbd") for c in _GREEK}
_SPECIAL = {
    **{c: f"\\{c}" for c in "#%&"},
    **{c: f"{{{c}}}" for c in "[]*"},
    # The typewriter font holds these as themselves, whatever the encoding.
    **{c: rf"\texttt{{\char{ord(c)}}}" for c in '\\{}$^~"`'},
    **{c: f"${c}$" for c in "<>|"},
    **{c: f"$\\{name.title() if c.isupper() else name}$" for c, name in _MATH.items()},
    "\N{MINUS SIGN}": "$-$",
    "_": r"\_\allowbreak{}",
    "-": "-{}",
    "/": r"/\allowbreak{}",
    "…": r"\ldots{}",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030b\u030c\u0327", "`'^~\"Hvc"))
_LONGEST_CELL = 900  # characters; a row cannot run over a page's end


def _character(c: str) -> str:
    if c in _SPECIAL or c.isascii():
        return _SPECIAL.get(c, c)
    base, *marks = list(unicodedata.normalize("NFD", c))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(c):04X}{{]}}"


def escaped(text: str) -> str:
    line = plain(text, _LONGEST_CELL)
    line = " " * text.startswith(" ") + line + " " * text.endswith(" ")
    return "".join(map(_character, line))


def _inline(content: Inline) -> str:
    if isinstance(content, tuple):
        return "".join(map(_inline, content))
    if isinstance(content, Math):
        return f"${content.tex}$"
    if isinstance(content, Link):
        return escaped(content.text).replace(".", r".\allowbreak{}")
    return escaped(content if isinstance(content, str) else content.text)


def _length(content: Inline) -> int:
    if isinstance(content, tuple):
        return sum(map(_length, content))
    return len(content if isinstance(content, str) else content.text)


def _table(title: str, table: Table, note: str = "") -> Iterator[str]:
    if not table.rows:
        return
    rows: list[Sequence[Inline]] = [table.headings, *table.rows]
    # Wide enough for most cells of the column; long prose is left to wrap.
    lengths = (sorted(map(_length, column)) for column in zip(*rows))
    needs = [5 + column[len(column) * 9 // 10] ** 0.8 for column in lengths]
    columns = "".join(
        r">{\raggedright\arraybackslash}"
        rf"p{{\dimexpr{need / max(sum(needs), 80):.3f}\linewidth-2.1\tabcolsep}}"
        for need in needs
    )
    head, *body = (" & ".join(map(_inline, row)) + r" \\" for row in rows)
    yield from (rf"\section*{{{title}}}", escaped(note), rf"\begin{{longtable}}{{{columns}}}")
    yield from (r"\hline", head, r"\hline\endhead", *body, r"\hline", r"\end{longtable}")


def _errata(report: Report) -> Table:
    rows: list[Sequence[Inline]] = []
    for outcome in report.outcomes:
        if (claim := outcome.entry.claim).erratum:
            rows.append(
                (
                    (link_to(outcome), f" ({plain(claim.source, 160)})" if claim.source else ""),
                    kind_of(outcome),
                    first_paragraph(claim.text),
                    counterexample(outcome),
                    corrections(report, outcome),
                )
            )
    return sifted(("Claim", "Kind", "In our words", "Counterexample", "Corrected"), rows)


def latex(report: Report) -> str:
    statements = [(link_to(o), first_paragraph(o.entry.claim.text)) for o in report.outcomes]
    lines = [
        _PREAMBLE,
        *_table(TITLE, verdict_counts(report), tally(report.outcomes, report.skipped)),
        *_table("Claims", overview(report.outcomes)),
        *_table("Statements", Table(("Claim", "Statement"), statements)),
        *_table("Errata", _errata(report), FAIRNESS),
        *_table("True but loose", loose_table(report)),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
