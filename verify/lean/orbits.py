"""Where a tooth ends that starts at a witness: a few single steps at each end, and between them a
stretch on one linear branch. The pattern is read off a sample, and then proved."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, product
from typing import TYPE_CHECKING

from gmpy2 import mpq

from verify.kernel.families.invariant import Coordinate
from verify.kernel.families.sums import Sum
from verify.kernel.formula import substitute
from verify.kernel.parser import parse_formula
from verify.lean.terms import Claim, Term
from verify.lean.workspace import Unproved

if TYPE_CHECKING:
    from verify.lean.loops import Stage, Visit

_SINGLE_STEPS = 4


def _pattern(orbit: Sequence[mpq]) -> tuple[int, int, mpq, mpq] | None:
    """The steps before and after the stretch, and its slope and shift."""
    for first, last in sorted(product(range(_SINGLE_STEPS + 1), repeat=2), key=sum):
        if len(part := orbit[first : len(orbit) - last]) > 3:
            slope = (part[2] - part[1]) / (part[1] - part[0]) if part[1] != part[0] else mpq(1)
            shift = part[1] - slope * part[0]
            if slope > 0 and all(b == slope * a + shift for a, b in pairwise(part)):
                return first, last, slope, shift
    return None


def _sampled(visit: Visit, each: Coordinate) -> list[mpq]:
    space, (point, history) = visit.run.space, max(visit.histories.items(), key=lambda p: len(p[1]))
    names = {key: term for key, term in visit.run.names.items() if " " not in key}
    values = {key: space.context.sample(space.value(term), point) for key, term in names.items()}
    form = parse_formula(each.of, [*names, visit.loop.index, *visit.loop.state])
    scopes = (
        {**values, visit.loop.index: mpq(k), **dict(zip(visit.loop.state, state))}
        for k, state in enumerate(history)
    )
    return [x for scope in scopes if isinstance(x := substitute(form, scope), mpq)]


def _follow(visit: Visit, each: Coordinate, end: Stage) -> tuple[Term, str] | None:
    space, stage, total = visit.run.space.fork(is_nested=False), visit.start, end.steps.count
    count = space.wholes.pinned(total).constant
    pattern = _pattern(_sampled(visit, each)[: None if end.steps == visit.count else -1])
    if pattern is None and (count is None or count > 3 * _SINGLE_STEPS):
        return None
    before, after, slope, shift = pattern or (int(count or 0), 0, mpq(1), mpq(0))

    def value() -> Sum:
        return space.value(visit.form(each, stage.steps, stage.state))

    def reach(steps: Sum) -> Stage:
        is_end = not space.wholes.pinned(total - steps)
        return end if is_end else visit.stage(space, steps)

    for k in range(1, before + 1):
        visit.advance(space, stage, stage := reach(Sum.of(k)))
    if not space.context.is_fixed(value()):
        return None
    if pattern is not None:
        first, past = f"{each.name}_first", f"({visit.loop.index} - {before})"
        visit.entries[first] = space.spelled(value())
        fixed = shift / (1 - slope) if slope != 1 else 0
        near = f"({first}_0 - ({fixed}))*({slope})^{past} + ({fixed})"
        near = near if slope != 1 else f"{first}_0 + ({shift})*{past}"
        stretch, label = Coordinate(first + "_on", each.of, near=near), f"{visit.run.path} {first}"
        visit.induct(space, stage, stage := reach(total - after), [stretch], label, {})
    for left in reversed(range(after)):
        visit.advance(space, stage, stage := reach(total - left))
    if not space.context.is_fixed(value()):
        return None
    result = space.spelled(value())
    claim = Claim(visit.form(each, end.steps, end.state), "=", result)
    return result, space.prove(claim, "the orbit of the witness").proof


def ends(
    visit: Visit, coordinates: Sequence[Coordinate], end: Stage
) -> dict[str, tuple[Term, str]]:
    """Of those coordinates that can be followed, with the name of each proof."""
    found = {}
    for each in coordinates if visit.histories else ():
        with suppress(Unproved):
            if result := _follow(visit, each, end):
                found[each.name] = result
    return found
