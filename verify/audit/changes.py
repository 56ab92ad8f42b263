"""How a claim differs from its record, and which differences are regressions."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from gmpy2 import mpq

from verify.audit.matching import DIRECTIONS, matches
from verify.audit.records import (
    Part,
    Record,
    labelled,
    parts_of,
    status_of_parts,
    weights_of,
)
from verify.audit.theorems import implies, theorem_of
from verify.audit.values import (
    Value,
    distance,
    exactly,
    is_sharp,
    movement,
    much_wider,
    read_value,
    value_of,
)
from verify.kernel.balls import Extended
from verify.kernel.verdict import RELATIONS, WORST_FIRST, Goal, Status, Verdict
from verify.report.text.strength import verdict_word
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Instance, Outcome

Kind = Literal["error", "regressed", "unexpected", "unsure", "improved", "new"]
_Note = tuple[Kind, str]
_NEGATIONS = {"<=": ">", "<": ">=", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
_RESTATED = "it reads the same, but its points, labels, domain or target have changed"


class Change(NamedTuple):
    kind: Kind | None  # None if there is nothing to show
    text: str
    label: str = ""  # of the instance
    verdict: Verdict | None = None  # of the statement as it is now
    questions: tuple[tuple[str, Goal], ...] = ()  # whose answers may settle it, by problem


def _kind(better: bool) -> Kind:
    return "improved" if better else "regressed"


def _status_note(old: Status, new: Status, record: Record) -> _Note:
    better = WORST_FIRST.index(new) > WORST_FIRST.index(old)
    if record.expected == "refuted":
        # An erratum must keep its counterexamples, and also what it proved beside them.
        if new == "refuted":
            better = old != "proved" or not record.has_counterexample
        elif old == "refuted":
            better = False
    return _kind(better), f"was {old}, now {new}"


def _moved(what: str, old: Value, new: Value, sign: int | None) -> str:
    if sign is None:
        return f"{what} changed, by less than the baseline's digits show; it is near {new}"
    return f"{what} {'grew' if sign > 0 else 'fell'} by {distance(old, new)}, from {old} to {new}"


def _bound_notes(old: Part, new: Part, bound: Value, shown: tuple[str, str]) -> Iterator[_Note]:
    """`shown` has the relations that are established, before and now."""
    before, (was, now) = read_value(old.bound), shown
    sign = movement(before, bound)
    if sign == 0 and was == now:
        return
    if sign is None:
        yield "regressed", _moved("the stated bound", before, bound, sign)
        return
    if sign == 0:
        tighter = RELATIONS[now] < RELATIONS[was]
    else:
        direction = DIRECTIONS.get(was, 0)
        tighter = sign == -direction and (now == "==" or DIRECTIONS.get(now) == direction)
    verb = "tightened" if tighter else "loosened" if was in DIRECTIONS or not sign else "changed"
    if was != old.relation or DIRECTIONS.get(was, 0) * DIRECTIONS.get(now, 0) < 0:
        verb = "changed"
    amount = f" by {distance(before, bound)}" if sign else ""
    ends = f"from {old.relation} {before} to {new.relation} {bound}"
    yield _kind(tighter), f"the stated bound was {verb}{amount}, {ends}"


def _established(old: Part, new: Part, record: Record) -> tuple[str, str]:
    if record.expected == "refuted" and old.status == "refuted":
        # What an erratum establishes is the opposite of what it states.
        return _NEGATIONS.get(old.relation, ""), _NEGATIONS.get(new.relation, "")
    return old.relation, new.relation


def _ends(value: Value, direction: int) -> tuple[Extended, Extended]:
    """The best and the worst that the value may be, turned so that larger is worse."""
    return (-value.upper, -value.lower) if direction < 0 else (value.lower, value.upper)


def _open_marks(old: Part, new: Part, now: Value, direction: int) -> list[Extended]:
    """For overlapping enclosures: the marks, turned as `_ends` are, that the value may have passed.
    Past the first it has regressed; if it is not past the last, it has not."""
    before = read_value(old.value)
    if (old.weights and old.weights == new.weights) or (is_sharp(before) and is_sharp(now)):
        return []
    if old.value == new.value and not (new.weights and old.subject.fingerprint):
        return []  # where no weights are known, the figures alone must tell
    best, worst = _ends(before, direction)
    # Format 1 does not say whether the network has changed, so it is held to its enclosure alone.
    marks = [worst] if is_sharp(before) or not old.subject.fingerprint else [worst, best]
    return [mark for mark in marks if not direction or _ends(now, direction)[1] > mark]


def _value_changes(old: Part, new: Part, now: Value, relation: str, problem: str) -> list[Change]:
    before, direction = read_value(old.value), DIRECTIONS.get(relation, 0)
    if relation == "!=":
        return []
    if (sign := movement(before, now)) != 0:
        return [Change(_kind(sign == -direction), _moved("the true value", before, now, sign))]
    ends = f"from {before} to {now}"
    if not (marks := _open_marks(old, new, now, direction)):
        return [Change("improved", f"the enclosure narrowed, {ends}")] * much_wider(now, before)
    questions = tuple(
        (problem, Goal("<=" if direction > 0 else ">=", direction * mark))
        for mark in marks
        if problem and direction and isinstance(mark, mpq)
    )
    if much_wider(before, now):
        return [Change("regressed", f"the enclosure widened, {ends}", questions=questions)]
    if not old.subject.fingerprint:
        return [Change(None, "", questions=questions)]
    cause = "the network has changed, and its" if old.weights else "the"
    text = f"{cause} value is too loosely enclosed to tell how it moved, {ends}"
    return [Change("unsure", text, questions=questions)]


def _basis_notes(old: Part, new: Part) -> Iterator[_Note]:
    for name in sorted({*old.assumes} ^ {*new.assumes}):
        gone = name in old.assumes
        yield _kind(gone), f"it {'no longer' if gone else 'now'} assumes {name}"
    if old.status == new.status and old.certified != new.certified:
        yield (
            _kind(new.certified),
            f"it has {'gained a' if new.certified else 'lost its'} certificate",
        )


def _part_notes(old: Part, new: Part, verdict: Verdict, record: Record) -> Iterator[_Note]:
    if old.status != new.status:
        yield _status_note(old.status, new.status, record)
    if old.subject.text != new.subject.text:
        was, now = theorem_of(old), theorem_of(new)
        is_alike = old.status == "proved" and old.subject.hidden == new.subject.hidden
        stronger = bool(was and now and is_alike and implies(now, was))
        words = "which implies it" if stronger else "which is not proved to imply it"
        yield _kind(stronger), f"restated as {new.subject.text}, {words}"
    if old.bound and verdict.bound is not None:
        if (old.relation, old.bound) != (new.relation, new.bound):
            shown = _established(old, new, record)
            yield from _bound_notes(old, new, exactly(verdict.bound), shown)
    elif old.bound or new.bound:
        yield _kind(not old.bound), f"the bound was {'dropped' if old.bound else 'added'}"
    if not record.is_of_format_1:
        yield from _basis_notes(old, new)


def _part_changes(
    old: Part, new: Part, verdict: Verdict, problem: str, record: Record
) -> list[Change]:
    if old.status != new.status and not (old.subject.hidden and new.subject.hidden):
        old, new = old.without_hidden(), new.without_hidden()  # a theorem has it once it is proved
    found = [Change(*note) for note in _part_notes(old, new, verdict, record)]
    if old.subject != new.subject and old.subject.text == new.subject.text:
        return [Change("regressed", _RESTATED), *found]
    # The enclosure of an open claim tells only how far the search got.
    is_open = record.expected == "undecided" and "undecided" in (old.status, new.status)
    if not is_open and (old.value != new.value or (old.weights and old.weights != new.weights)):
        relation = _established(old, new, record)[0]
        found += _value_changes(old, new, value_of(verdict), relation, problem)
    return found


def _addition(new: Part, verdict: Verdict, old: Sequence[Part], record: Record) -> Change:
    """A statement that reads just as an old one does may be that one, with another in its place."""
    twins = [part for part in old if part.stated == new.stated]
    found = (_part_changes(twin, new, verdict, "", record) for twin in twins)
    worse = (any(change.kind in ("regressed", "unsure") for change in each) for each in found)
    if twins and not record.is_of_format_1 and all(worse):
        return Change("unsure", "it is stated once more, so this may be the old one, grown worse")
    return Change("new", new.status)


def _instance_changes(label: str, instance: Instance, record: Record) -> Iterator[Change]:
    old, new = record.instances[label], parts_of(instance)
    verdicts, weights = instance.leaves, weights_of(instance)
    if record.is_of_format_1:
        new = tuple(part.in_format_1() for part in new)
    elif not any(part.subject.hidden for part in old):  # an earlier release may have recorded it
        new = tuple(part.without_hidden() for part in new)

    def placed(change: Change, part: Part, j: int) -> Change:
        text = f"{part.subject.text}: {change.text}"
        return change._replace(text=text, label=label, verdict=verdicts[j])

    pairs = matches(old, new, by_value=record.is_of_format_1)
    for i, j in sorted(pairs.items()):
        for change in _part_changes(old[i], new[j], verdicts[j], weights[j].problem, record):
            yield placed(change, old[i], j)
    gone = [part for i, part in enumerate(old) if i not in pairs]
    added = sorted(set(range(len(new))) - set(pairs.values()))
    if gone and added:
        # A crash or a bare truth value says nothing of what it stands for: compare verdicts alone.
        was, now = status_of_parts(gone), status_of_parts([new[j] for j in added])
        sides = (gone, [new[j] for j in added])
        if was != now and any(all(not p.bound and p.status != "proved" for p in s) for s in sides):
            worst = next(verdicts[j] for j in added if new[j].status == now)
            yield Change(*_status_note(was, now, record), label, worst)
            return
    for part in gone:
        yield Change("regressed", f"{part.subject.text}: this is no longer claimed", label)
    for j in added:
        yield placed(_addition(new[j], verdicts[j], old, record), new[j], j)


def changes(record: Record | None, outcome: Outcome | None) -> Iterator[Change]:
    if outcome is None:
        yield Change("regressed", "the claim has disappeared")
        return
    if outcome.error:
        yield Change("error", outcome.error)
        return
    if outcome.exit_code != AS_EXPECTED:
        text = f"{outcome.status}, but expected to be {outcome.entry.claim.expected}"
        yield Change("unexpected", text, outcome.telling.label, outcome.telling.verdict)
    if outcome.is_settled:
        yield Change("improved", f"the claim is {verdict_word(outcome)}")
    if record is None:
        yield Change("new", f"the claim is {outcome.status}")
        return
    instances = labelled(outcome)
    for label, instance in instances.items():
        if label in record.instances:
            yield from _instance_changes(label, instance, record)
        else:
            yield Change("new", f"the instance is {instance.verdict.status}", label)
    for label in record.instances:
        if label not in instances:
            yield Change("regressed", "the instance has disappeared", label)
    if record.scope != outcome.scope:
        text = f"the scope was {record.scope!r}, now {outcome.scope!r}"
        yield Change(_kind(outcome.scope == "all"), text)
