"""Which statement of an instance is which of its record."""

from collections.abc import Callable, Hashable, Sequence

from verify.audit.records import Part
from verify.audit.theorems import theorem_of

DIRECTIONS = {"<=": 1, "<": 1, ">=": -1, ">": -1}  # the way in which a value or bound gets worse


def _figures(part: Part) -> tuple[object, ...]:
    return part.stated, part.status, part.value


def matches(old: Sequence[Part], new: Sequence[Part], *, by_value: bool) -> dict[int, int]:
    """From positions in `old` to those in `new`: by subject, and among equal subjects by order.

    Matching `by_value` too would let a new statement stand in for one that has grown worse. It is
    for records of format 1, which lack all but the last of statements that `and` has joined.
    """
    tests: list[Callable[[Part], Hashable]] = [
        lambda part: (part.subject, DIRECTIONS.get(part.relation)),
        lambda part: part.subject,
        lambda part: theorem.subject if (theorem := theorem_of(part)) else part.subject.text,
    ]
    only_moved = sorted(map(_figures, old)) == sorted(map(_figures, new))
    if only_moved or len(old) != len(new):  # then order misleads
        tests.insert(0, lambda part: part.stated)
        if only_moved or by_value or len(old) > len(new):
            tests.insert(0, _figures)
    pairs: dict[int, int] = {}
    for test in tests:
        free: dict[Hashable, list[int]] = {}
        for j in sorted(set(range(len(new))) - set(pairs.values()), reverse=True):
            free.setdefault(test(new[j]), []).append(j)
        for i, part in enumerate(old):
            if i not in pairs and free.get(test(part)):
                pairs[i] = free[test(part)].pop()
    return pairs
