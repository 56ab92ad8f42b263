"""A LaTeX file for a paper to \\input: a macro for each value, and a table for each claim."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from verify.report.contents import typeset
from verify.report.contents.cards import strength
from verify.report.contents.document import Inline, Math, sifted
from verify.report.contents.formulas import number
from verify.report.contents.readings import subject_of
from verify.report.contents.report import Report
from verify.report.markup.latex import escaped, inline
from verify.report.text.numbers import decimal, with_short_powers
from verify.report.text.readings import Reading, principal, series
from verify.report.text.strength import VACUOUS
from verify.report.text.verdicts import measured_text, quantity_name, ranges_text
from verify.report.text.words import plain
from verify.suite.results import Instance, Outcome

_OPENING = r"""% generator: netproof
% \input this file in a document that loads amsmath. It typesets nothing itself.
% \netprooftable[n]{id}, \netproofverdict{id}, \netproofstrength{id}; and with {id}{m=4, d=2},
% \netproofvalue[n], \netprooflower[n], \netproofupper[n] and \netproofbound[n].
% n picks one of a claim's statements. Lower ends are rounded down, and upper ends up.
\providecommand\netproofkey[1]{netproof:\detokenize{#1}}
\providecommand\netproofset[2]{\expandafter\gdef\csname\netproofkey{#1}\endcsname{#2}}
\providecommand\netproofget[1]{\ifcsname\netproofkey{#1}\endcsname
  \csname\netproofkey{#1}\endcsname\else\PackageError{netproof}{There is no \detokenize{#1}}{}\fi}
\providecommand\netproofverdict[1]{\netproofget{verdict:#1}}
\providecommand\netproofstrength[1]{\netproofget{strength:#1}}
\providecommand\netprooftable[2][1]{\netproofget{table:#2:#1}}"""
_FIGURES = ("value", "lower", "upper", "bound")
_MACRO = r"\providecommand\netproof%s[3][1]{\ensuremath{\netproofget{%s:#2:#1:#3}}}"
_VALUE = "the value"  # no parameter has this name
_DIGITS, _MOST_ROWS, _MOST_STATEMENTS = 4, 200, 12
_LONGEST_STATUS = 40  # characters; a longer verdict is wrapped


def _key(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 _.,=+*/()\[\]^'-]|\^(?=\^)", "?", plain(text, 200))


def _set(key: str, tex: str) -> str:
    return rf"\netproofset{{{key}}}{{{tex}}}%"


def _labels(instances: Sequence[Instance]) -> dict[int, str]:
    """Parameters may print alike, and must not share a macro."""
    seen: Counter[str] = Counter()
    labels = {}
    for instance in instances:
        seen[label := _key(instance.label)] += 1
        labels[id(instance)] = label + f" ({seen[label]})" * (seen[label] > 1)
    return labels


def _figures(reading: Reading) -> Iterator[tuple[str, Inline]]:
    verdict = reading.verdict
    if value := typeset.value(verdict):
        yield "value", value
        yield "lower", number(decimal(verdict.lower, _DIGITS, "down"))
        yield "upper", number(decimal(verdict.upper, _DIGITS, "up"))
    if isinstance(bound := typeset.bound(verdict), Math):
        yield "bound", Math(bound.tex.partition(" ")[2].removeprefix(r"b \in "), bound.text)


def _status(reading: Reading) -> str:
    ranges = ranges_text(verdict := reading.verdict) * bool(reading.verdict)
    words = verdict.status + f" for all {plain(ranges, 400)}" * bool(ranges)
    words += ", with an assumption" * bool(verdict.assumes)
    return words + f" ({VACUOUS})" * reading.instance.vacuous


def _table(readings: Sequence[Reading]) -> str:
    names = list(dict.fromkeys(name for each in readings for name in each.instance.parameters))
    # One quantity heads the column of its values. It is typeset if its domain is one, too.
    first = readings[0].verdict
    is_one = len({quantity_name(each.verdict) for each in readings}) == 1
    is_whole = len({measured_text(each.verdict) for each in readings}) == 1
    measured = typeset.quantity(first, subject_of(readings[0]) if is_whole else None)
    is_heading = is_one and any(typeset.value(each.verdict) for each in readings)
    rows: list[Sequence[Inline]] = [
        (
            *(plain(with_short_powers(instance.parameters.get(name, "")), 24) for name in names),
            "" if is_heading else measured if is_one else quantity_name(verdict, 40),
            typeset.value(verdict),
            typeset.bound(verdict),
            _status(Reading(instance, verdict)),
        )
        for instance, verdict in readings[:_MOST_ROWS]
    ]
    table = sifted((*names, "Quantity", _VALUE, "Bound", "Verdict"), rows)
    value = measured if is_heading else "Value"
    headings = [value if heading == _VALUE else heading for heading in table.headings]
    head, *body = (" & ".join(map(inline, row)) + r" \\" for row in (headings, *table.rows))
    size = len(table.headings)
    is_long = any(len(_status(each)) > _LONGEST_STATUS for each in readings[:_MOST_ROWS])
    columns = "l" * (size - 1) + (r"p{.4\linewidth}" if is_long else "l")
    if len(readings) > _MOST_ROWS:
        body.append(rf"\multicolumn{{{size}}}{{l}}{{and {len(readings) - _MOST_ROWS} more}} \\")
    lines = [rf"\begin{{tabular}}{{{columns}}}\hline", head, r"\hline", *body]
    return "\n".join([r"{\renewcommand\arraystretch{1.2}%", *lines, r"\hline\end{tabular}}"])


def _statements(outcome: Outcome) -> list[list[Reading]]:
    """Each statement through the whole sweep, also where its target varies; the principal first."""
    rows = [[Reading(each, leaf) for leaf in each.leaves] for each in outcome.instances]
    if len(set(map(len, rows))) > 1:
        return series(outcome)
    chief = principal(outcome).verdict
    return sorted(map(list, zip(*rows)), key=lambda own: all(r.verdict is not chief for r in own))


def _claim(report: Report, outcome: Outcome) -> Iterator[str]:
    name, labels = _key(outcome.entry.id), _labels(outcome.instances)
    yield _set(f"verdict:{name}", outcome.status)
    yield _set(f"strength:{name}", escaped(strength(report, outcome)))
    for place, readings in enumerate(_statements(outcome)[:_MOST_STATEMENTS], 1):
        yield _set(f"table:{name}:{place}", _table(readings))
        for reading in readings:
            for figure, math in _figures(reading):
                if isinstance(math, Math):
                    yield _set(f"{figure}:{name}:{place}:{labels[id(reading.instance)]}", math.tex)


def fragment(report: Report) -> str:
    lines = [_OPENING, *(_MACRO % (figure, figure) for figure in _FIGURES)]
    lines += (line for outcome in report.outcomes for line in _claim(report, outcome))
    return "\n".join(lines) + "\n"
