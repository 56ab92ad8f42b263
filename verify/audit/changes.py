"""How a claim differs from its record, and which differences are regressions."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from verify.audit.records import Part, Record, labelled, part_of, status_of_parts
from verify.audit.theorems import implies, theorem_of
from verify.audit.values import Value, distance, exactly, movement, much_wider, read_value, value_of
from verify.kernel.verdict import RELATIONS, WORST_FIRST, Status, Verdict
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

Kind = Literal["regressed", "unexpected", "improved", "new"]
_Note = tuple[Kind, str]
_NEGATIONS = {"<=": ">", "<": ">=", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
_DIRECTIONS = {"<=": 1, "<": 1, ">=": -1, ">": -1}  # the way in which a value or bound gets worse


class Change(NamedTuple):
    kind: Kind
    text: str
    label: str = ""  # of the instance
    verdict: Verdict | None = None  # of the statement as it is now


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
        direction = _DIRECTIONS.get(was, 0)
        tighter = sign == -direction and (now == "==" or _DIRECTIONS.get(now) == direction)
    verb = "tightened" if tighter else "loosened" if was in _DIRECTIONS or not sign else "changed"
    if was != old.relation or _DIRECTIONS.get(was, 0) * _DIRECTIONS.get(now, 0) < 0:
        verb = "changed"
    amount = f" by {distance(before, bound)}" if sign else ""
    ends = f"from {old.relation} {before} to {new.relation} {bound}"
    yield _kind(tighter), f"the stated bound was {verb}{amount}, {ends}"


def _value_notes(old: Value, new: Value, relation: str) -> Iterator[_Note]:
    sign, direction = movement(old, new), _DIRECTIONS.get(relation, 0)
    if sign != 0:
        if relation != "!=":
            yield _kind(sign == -direction), _moved("the true value", old, new, sign)
    elif much_wider(old, new):
        yield "regressed", f"the enclosure widened, from {old} to {new}"
    elif much_wider(new, old):
        yield "improved", f"the enclosure narrowed, from {old} to {new}"


def _part_notes(old: Part, new: Part, verdict: Verdict, record: Record) -> Iterator[_Note]:
    shown = old.relation, new.relation
    if record.expected == "refuted" and old.status == "refuted":
        # What an erratum establishes is the opposite of what it states.
        shown = _NEGATIONS.get(old.relation, ""), _NEGATIONS.get(new.relation, "")
    if old.status != new.status:
        yield _status_note(old.status, new.status, record)
    if old.subject != new.subject:
        was, now = theorem_of(old), theorem_of(new)
        stronger = bool(was and now and old.status == "proved" and implies(now, was))
        words = "which implies it" if stronger else "which is not proved to imply it"
        yield _kind(stronger), f"restated as {new.subject}, {words}"
    if old.value != new.value:
        yield from _value_notes(read_value(old.value), value_of(verdict), shown[0])
    if old.bound and verdict.bound is not None:
        if (old.relation, old.bound) != (new.relation, new.bound):
            yield from _bound_notes(old, new, exactly(verdict.bound), shown)
    elif old.bound or new.bound:
        yield _kind(not old.bound), f"the bound was {'dropped' if old.bound else 'added'}"


def _matches(old: Sequence[Part], new: Sequence[Part]) -> dict[int, int]:
    """From positions in `old` to those in `new`: by subject, and among equal subjects by order."""
    tests: list[Callable[[Part], Hashable]] = [
        lambda part: (part.subject, _DIRECTIONS.get(part.relation)),
        lambda part: part.subject,
        lambda part: theorem.subject if (theorem := theorem_of(part)) else part.subject,
    ]
    if len(old) != len(new) or sorted(old) == sorted(new):
        # Statements have come, gone or moved, so that order misleads.
        tests[:0] = [lambda part: part, lambda part: (part.subject, part.relation, part.bound)]
    matches: dict[int, int] = {}
    for test in tests:
        free: dict[Hashable, list[int]] = {}
        for j in sorted(set(range(len(new))) - set(matches.values()), reverse=True):
            free.setdefault(test(new[j]), []).append(j)
        for i, part in enumerate(old):
            if i not in matches and free.get(test(part)):
                matches[i] = free[test(part)].pop()
    return matches


def _instance_changes(label: str, verdicts: Sequence[Verdict], record: Record) -> Iterator[Change]:
    old, new = record.instances[label], list(map(part_of, verdicts))
    matches = _matches(old, new)
    for i, j in sorted(matches.items()):
        for kind, text in _part_notes(old[i], new[j], verdicts[j], record):
            yield Change(kind, f"{old[i].subject}: {text}", label, verdicts[j])
    gone = [part for i, part in enumerate(old) if i not in matches]
    added = sorted(set(range(len(new))) - set(matches.values()))
    if gone and added:
        # A crash or a bare truth value says nothing of what it stands for: compare verdicts alone.
        was, now = status_of_parts(gone), status_of_parts([new[j] for j in added])
        sides = (gone, [new[j] for j in added])
        if was != now and any(all(not p.bound and p.status != "proved" for p in s) for s in sides):
            worst = next(verdicts[j] for j in added if new[j].status == now)
            yield Change(*_status_note(was, now, record), label, worst)
            return
    for part in gone:
        yield Change("regressed", f"{part.subject}: this is no longer claimed", label)
    for j in added:
        yield Change("new", f"{new[j].subject}: {new[j].status}", label, verdicts[j])


def changes(record: Record | None, outcome: Outcome | None) -> Iterator[Change]:
    if outcome is None:
        yield Change("regressed", "the claim has disappeared")
        return
    if outcome.exit_code != AS_EXPECTED:
        text = f"{outcome.status}, but expected to be {outcome.entry.claim.expected}"
        yield Change("unexpected", text, outcome.telling.label, outcome.telling.verdict)
    if record is None:
        yield Change("new", f"the claim is {outcome.status}")
        return
    instances = labelled(outcome)
    for label, instance in instances.items():
        if label in record.instances:
            yield from _instance_changes(label, instance.leaves, record)
        else:
            yield Change("new", f"the instance is {instance.verdict.status}", label)
    for label in record.instances:
        if label not in instances:
            yield Change("regressed", "the instance has disappeared", label)
    if record.scope != outcome.scope:
        text = f"the scope was {record.scope!r}, now {outcome.scope!r}"
        yield Change(_kind(outcome.scope == "all"), text)
