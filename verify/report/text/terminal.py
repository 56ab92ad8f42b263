"""A run as a table for the terminal."""

from collections import Counter
from collections.abc import Sequence

from verify.kernel.verdict import WORST_FIRST
from verify.report.text.numbers import slack, stated_bound, true_value
from verify.report.text.verdicts import verdict_lines
from verify.report.text.words import counted, printable
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

_HEADINGS = ("claim", "verdict", "scope", "shown at", "stated bound", "true value", "slack")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def verdict_word(outcome: Outcome) -> str:
    expected = outcome.entry.claim.expected
    if outcome.exit_code != AS_EXPECTED:
        return outcome.status.upper() + ("" if expected == "proved" else f" (expected {expected})")
    return outcome.status if expected == "proved" else f"{outcome.status}, as expected"


def scope_words(outcome: Outcome) -> str:
    return "all" if outcome.scope == "all" else counted(len(outcome.instances), "instance")


def _row(outcome: Outcome) -> tuple[str, ...]:
    shown = outcome.telling
    figures = (figure(shown.verdict) for figure in (stated_bound, true_value, slack))
    return outcome.entry.id, verdict_word(outcome), scope_words(outcome), shown.label, *figures


def tally(outcomes: Sequence[Outcome], skipped: Sequence[str]) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    parts = ", ".join(
        f"{counts[status]} {status}" for status in WORST_FIRST[::-1] if counts[status]
    )
    surprises = sum(outcome.exit_code != AS_EXPECTED for outcome in outcomes)
    ending = f"{surprises} not as expected" if surprises else "all as expected"
    note = f" Not checked, as where= admits no value of --set: {', '.join(skipped)}."
    return printable(f"{counted(len(outcomes), 'claim')}: {parts}; {ending}.{note * bool(skipped)}")


def run_lines(outcomes: Sequence[Outcome], skipped: Sequence[str]) -> list[str]:
    lines = aligned([_HEADINGS, *map(_row, outcomes)])
    for outcome in outcomes:
        if outcome.exit_code != AS_EXPECTED:
            shown = outcome.telling
            where = f", first at {shown.label}" if shown.label and not shown.verdict else ""
            lines += ["", printable(f"{outcome.entry.id}{where}"), *verdict_lines(shown.verdict)]
    return [*lines, "", tally(outcomes, skipped)]
