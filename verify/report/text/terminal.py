"""A run as a table for the terminal: a line for each claim, and under it what was compared."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import wrap

from verify.kernel.verdict import WORST_FIRST
from verify.report.text.numbers import true_value
from verify.report.text.readings import label_text, most_telling, on_display
from verify.report.text.strength import (
    ALTERED,
    basis_word,
    cases_of,
    caveats,
    scope_words,
    strength_of,
    strength_sentences,
    verdict_word,
)
from verify.report.text.verdicts import bound_text, quantity_with_domain, ranges_text, verdict_lines
from verify.report.text.words import counted, plain, printable
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

COLUMNS = 100
_MOST_STATEMENTS = 3
_BULLET = "  - "  # so that no line starts with a user's text, which CI could take for a command
_GOING_ON = "  ...        "
_STOPS, _ROOM = (48, 70), COLUMNS - len(_BULLET)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _row(first: str, *cells: str) -> Iterator[str]:
    """Each cell starts at its stop. If the one before reaches that far, it goes a line lower."""
    line = first
    for cell, stop in zip(cells, _STOPS[-len(cells) :]):
        if cell and len(line) + 2 > (start := min(stop, COLUMNS - len(cell))):
            yield line
            line = ""
        line = line.ljust(start) + cell if cell else line
    yield line


def _statement_lines(outcome: Outcome) -> Iterator[str]:
    shown = on_display(outcome)
    total = len(shown.leaves)
    chosen = most_telling(shown, total if total <= _MOST_STATEMENTS + 1 else _MOST_STATEMENTS)
    names = [quantity_with_domain(leaf, _ROOM - 18) for _, leaf in chosen]
    label = label_text(shown, 60)
    heading = ""
    if total == 1 and len(short := f"{names[0]} at {label}") <= _STOPS[0] - 6 and label:
        names, label = [short], ""
    for (number, leaf), name in zip(chosen, names):
        ranges = ranges_text(leaf)
        context = [f"at {label}"] * bool(label) + [f"for all {ranges}"] * bool(ranges)
        if heading != (heading := ", ".join(context)):
            yield _BULLET + plain(f"{heading or 'and'}:", _ROOM)
        mark = f"{leaf.status}: " * (leaf.status != outcome.status)
        mark += f"no. {number}: " * (names.count(name) > 1)
        yield from _row(_BULLET + mark + name, printable(bound_text(leaf)), true_value(leaf))
    if len(chosen) < total:
        yield f"{_BULLET}and {total - len(chosen)} more statements"


def _bearings(outcome: Outcome) -> Iterator[str]:
    """Where the claim is less than the result that it names, or about another network."""
    for result, role in outcome.entry.claim.coverage:
        if role != "statement":
            yield f"a {role} for: {result.heading}"
        elif result.whose in ALTERED:
            yield f"for: {result.heading} ({ALTERED[result.whose]})"


def _claim_lines(outcome: Outcome) -> Iterator[str]:
    kinds = strength_of(outcome).kinds
    scope, basis = scope_words(outcome, brief=True), basis_word(outcome)
    head = f"{printable(outcome.entry.id)}  ".ljust(_STOPS[0]) + verdict_word(outcome)
    reach = scope + f", {basis}" * bool(basis)
    if basis and len(f"{head}  {scope},") <= COLUMNS < len(f"{head}  {reach}"):
        yield from (*_row(head, f"{scope},"), *_row("", basis))
    else:
        yield from _row(head, reach)
    cases = [f"only at {listed}"] if (listed := cases_of(outcome)) else []
    units = [f"units: {', '.join(kinds)}"] * (kinds not in ([], ["relu"]))
    notes = (*cases, *_bearings(outcome), *caveats(outcome), *units)
    yield from (_BULLET + plain(note, _ROOM) for note in notes)
    yield from _statement_lines(outcome)


def _surprise_lines(outcome: Outcome) -> Iterator[str]:
    shown = outcome.telling
    where = f", first at {shown.label}" if shown.label and not shown.verdict else ""
    yield ""
    for line in (printable(f"{outcome.entry.id}{where}"), *verdict_lines(shown.verdict)):
        yield from wrap(line, COLUMNS, subsequent_indent=_GOING_ON, break_on_hyphens=False)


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
    lines = [*_row("claim", "verdict", "strength"), *_row(f"{_BULLET}quantity", "bound", "value")]
    lines += (line.replace(" … ", "...") for each in outcomes for line in _claim_lines(each))
    surprises = (outcome for outcome in outcomes if outcome.exit_code != AS_EXPECTED)
    lines += (line for outcome in surprises for line in _surprise_lines(outcome))
    return [*lines, "", *closing_lines(outcomes, skipped)]
