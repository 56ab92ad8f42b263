"""A run as a table for the terminal: a line for each claim, and under it what was compared."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verify.kernel.verdict import WORST_FIRST
from verify.report.text.numbers import true_value
from verify.report.text.readings import on_display, ranked
from verify.report.text.strength import (
    basis_word,
    caveats,
    scope_words,
    strength_of,
    strength_sentences,
    verdict_word,
)
from verify.report.text.verdicts import bound_text, quantity_name, verdict_lines
from verify.report.text.words import counted, plain, printable
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

COLUMNS = 100
_MOST_STATEMENTS = 3
_BULLET = "  - "  # so that no line starts with a user's text, which CI could take for a command


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _spread(cells: Sequence[str], stops: Sequence[int]) -> str:
    """Each cell starts at its stop, or as near to it as lets the line fit."""
    line = cells[0]
    for index, stop in enumerate(stops, 1):
        rest = len("  ".join(cells[index:]).rstrip())
        line = f"{line}  ".ljust(min(stop, COLUMNS - rest)) + cells[index]
    return line.rstrip()


def _statement_line(name: str, bound: str, value: str) -> str:
    """A name may be shortened; a number never is."""
    room = max(COLUMNS - len(_BULLET + bound + value) - 4, 12)
    return _spread([_BULLET + plain(name, room), printable(bound), value], (52, 76))


def _claim_lines(outcome: Outcome) -> Iterator[str]:
    shown, kinds = on_display(outcome), strength_of(outcome).kinds
    reach = ", ".join(filter(None, (scope_words(outcome), basis_word(outcome))))
    name, word = printable(outcome.entry.id), verdict_word(outcome)
    if len(line := _spread([name, word, reach], (52, 76))) <= COLUMNS:
        yield line
    else:
        yield from (_spread([name, word], (52,)), _BULLET + reach)
    notes = [*caveats(outcome), *[f"units: {', '.join(kinds)}"] * (kinds not in ([], ["relu"]))]
    yield from (_BULLET + plain(note, COLUMNS - len(_BULLET)) for note in notes)
    leaves, at = ranked(shown), f" at {plain(shown.label, 60)}" if shown.label else ""
    if len(at) > 16 or (at and len(leaves) > 1):
        yield f"{_BULLET}{at.lstrip()}:"
        at = ""
    count = len(leaves) if len(leaves) <= _MOST_STATEMENTS + 1 else _MOST_STATEMENTS
    for leaf in leaves[:count]:
        mark = f"{leaf.status}: " * (leaf.status != outcome.status)
        yield _statement_line(mark + quantity_name(leaf) + at, bound_text(leaf), true_value(leaf))
    if count < len(leaves):
        yield f"{_BULLET}and {len(leaves) - count} more statements"


def tally(outcomes: Sequence[Outcome], skipped: Sequence[str]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    parts = ", ".join(
        f"{counts[status]} {status}" for status in WORST_FIRST[::-1] if counts[status]
    )
    surprises = sum(outcome.exit_code != AS_EXPECTED for outcome in outcomes)
    ending = f"{surprises} not as expected" if surprises else "all as expected"
    if settled := sum(outcome.is_settled for outcome in outcomes):
        ending = f"{surprises} not as expected, " * bool(surprises) + f"{settled} newly proved"
    note = f" Not checked, as where= admits no value of --set: {', '.join(skipped)}."
    return printable(f"{counted(len(outcomes), 'claim')}: {parts}; {ending}.{note * bool(skipped)}")


def closing_lines(outcomes: Sequence[Outcome], skipped: Sequence[str]) -> list[str]:
    return [tally(outcomes, skipped), *strength_sentences(list(outcomes))]


def run_lines(outcomes: Sequence[Outcome], skipped: Sequence[str]) -> list[str]:
    lines = [_spread(["claim", "verdict", "strength"], (52, 76))]
    lines.append(_statement_line("quantity", "bound", "value"))
    lines += (line.replace(" … ", "...") for each in outcomes for line in _claim_lines(each))
    for outcome in outcomes:
        if outcome.exit_code != AS_EXPECTED:
            shown = outcome.telling
            where = f", first at {shown.label}" if shown.label and not shown.verdict else ""
            lines += ["", printable(f"{outcome.entry.id}{where}"), *verdict_lines(shown.verdict)]
    return [*lines, "", *closing_lines(outcomes, skipped)]
