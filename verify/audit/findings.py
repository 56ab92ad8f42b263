"""What an audit found for each claim, in the words that all its outputs share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from verify.audit.baseline import Baseline
from verify.audit.changes import Change, Kind, changes
from verify.audit.selection import Selection
from verify.kernel.verdict import Goal
from verify.report.text.numbers import point_text
from verify.report.text.words import counted, printable
from verify.suite.exit_codes import AS_EXPECTED, BAD_INPUT, FAILED, OPEN, worst_exit_code
from verify.suite.results import Outcome

_SHOWN = 5  # changes of one kind to one claim
_CODES: dict[Kind | None, int] = {"error": BAD_INPUT, "regressed": FAILED, "unsure": OPEN}


def _described(change: Change) -> str:
    text, verdict = f"at {change.label}: " * bool(change.label) + change.text, change.verdict
    if verdict is not None and change.kind in ("regressed", "unexpected"):
        if verdict.witness:
            text += f"; witness {point_text(verdict.variables, verdict.witness)}"
        if verdict.status == "undecided":
            text += f" ({verdict.reason})"
    return text


@dataclass(frozen=True)
class Finding:
    id: str
    outcome: Outcome | None  # None for a claim that has disappeared
    changes: tuple[Change, ...]
    file: Path | None
    line: int | None = None
    accepted: bool = False  # by --update
    is_of_format_1: bool = False  # its record

    @property
    def needs_accepting(self) -> bool:
        return any(change.kind in ("regressed", "unsure") for change in self.changes)

    @property
    def exit_code(self) -> int:
        codes = [] if self.accepted else [_CODES.get(c.kind, AS_EXPECTED) for c in self.changes]
        return worst_exit_code(codes + ([] if self.outcome is None else [self.outcome.exit_code]))

    def notes(self, most: int | None = _SHOWN) -> Iterator[tuple[str, str]]:
        """Each a word for its kind and a line of text, the worst first."""
        for kind in get_args(Kind):
            texts = [_described(change) for change in self.changes if change.kind == kind]
            if most is not None and len(texts) > most + 1:
                texts[most:] = [f"and {len(texts) - most} more"]
            yield from ((kind, printable(text)) for text in texts)


def findings(
    selection: Selection, baseline: Baseline, outcomes: Sequence[Outcome], *, accepted: bool
) -> list[Finding]:
    held, found = selection.held(baseline), []
    unanswered, by_id = dict.fromkeys(held), {key.id: key for key in held}
    for outcome in outcomes:
        entry = outcome.entry
        own = selection.key(entry)
        key = own if own in baseline else by_id.get(entry.id, own)
        unanswered.pop(key, None)
        differences = tuple(changes(record := baseline.get(key), outcome))
        if not (held or accepted):
            differences += (Change("error", "the baseline has nothing to compare it with"),)
        is_old = record is not None and record.is_of_format_1
        found.append(Finding(entry.id, outcome, differences, *entry.place, accepted, is_old))
    for key in unanswered:
        differences = tuple(changes(baseline[key], None))
        found.append(Finding(key.id, None, differences, selection.file(key), None, accepted))
    return found


def questions_of(found: Sequence[Finding]) -> dict[str, tuple[Goal, ...]]:
    questions: dict[str, tuple[Goal, ...]] = {}
    for problem, goal in (q for each in found for change in each.changes for q in change.questions):
        questions[problem] = (*questions.get(problem, ()), goal)
    return questions


def tally(found: Sequence[Finding]) -> str:
    counts = Counter(next(each.notes(), ("unchanged",))[0] for each in found)
    kinds = (*get_args(Kind), "unchanged")
    parts = ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind])
    if any(each.is_of_format_1 for each in found):
        parts += ", as far as records of format 1 show"
    return f"{counted(len(found), 'claim')} audited: {parts or 'nothing to compare'}."


def audit_lines(found: Sequence[Finding]) -> list[str]:
    """Each line starts with a word of ours, so that no claim's text reads as a command to CI."""
    lines = [
        f"{kind:<11}{printable(finding.id)}{' ' if text.startswith('at ') else ': '}{text}"
        for finding in sorted(found, key=lambda finding: finding.exit_code != AS_EXPECTED)
        for kind, text in finding.notes()
    ]
    return [*(line.replace("##[", "## [") for line in lines), tally(found)]
