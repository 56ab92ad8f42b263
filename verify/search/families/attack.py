"""Hypothesis attacks a proved theorem over its parameters and its inputs, by evaluating members."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any, cast

from gmpy2 import mpq

from verify.kernel.balls import ends, precision
from verify.kernel.errors import Contradiction, InputError, OutOfTime
from verify.kernel.evaluate import VALUES
from verify.kernel.families.document import read_theorem
from verify.kernel.families.family import Error, Theorem
from verify.kernel.families.members import region_of
from verify.kernel.formula import ZERO, Real
from verify.kernel.problem import Problem
from verify.kernel.reals import compare
from verify.kernel.region import Region
from verify.kernel.verdict import RELATIONS, Verdict
from verify.search.families.samples import (
    Values,
    label_of,
    range_at,
    rational_ends,
    theorem_with,
    value_in,
    with_adversary,
)
from verify.search.families.witnesses import residuals_at
from verify.search.options import Judge, Options

_EXAMPLES, _FURTHEST, _GRID, _POINTS_COMPARED = 30, 12, 2**16, 5
_MEMBERS, _SECONDS = 6, 0.5
_STEP = mpq(1, 2**64)


def _point(region: Region, part: int, shares: list[mpq]) -> list[Real] | None:
    spans = (rational_ends(span) for span in region.parts[part % len(region.parts)].spans)
    found = [value_in((*span, False, False), share, None) for span, share in zip(spans, shares)]
    point: list[Real] = [x for x in found if x is not None]
    return point if region.contains(point) else None


def agree(first: Problem, second: Problem) -> bool:
    """Whether they ask the same of networks that are equal, or at least are so at a few points."""
    if (first.norm, first.output, first.outputs) != (second.norm, second.output, second.outputs):
        return False
    parts = [
        [(list(map(rational_ends, p.spans)), p.cuts) for p in each.region.parts]
        for each in (first, second)
    ]
    if parts[0] != parts[1] or (first.network, first.target) == (second.network, second.target):
        return parts[0] == parts[1]
    random = Random(0)
    for part in range(_POINTS_COMPARED):
        shares = [mpq(random.randrange(1, 1009), 1009) for _ in first.region.variables]
        if (point := _point(first.region, part, shares)) is not None:
            with precision(256):
                values = (
                    each.residuals(VALUES, list(map(VALUES.constant, point)))
                    for each in (first, second)
                )
                if any(
                    a > d or c > b for (a, b), (c, d) in zip(*(map(ends, each) for each in values))
                ):
                    return False
    return True


def breaks(
    member: Theorem, part: int, shares: list[mpq], tick: Callable[[], None] = lambda: None
) -> str:
    """Where a point shows that a bound from above is false."""
    error, bound = member.subject, member.bound
    if not isinstance(error, Error):
        sign = compare(error, bound)  # type: ignore[arg-type]
        return "" if sign is None or sign in RELATIONS[member.relation] else "those values"
    norm, region = error.measure, region_of(error)
    if (point := _point(region, part, shares)) is None:
        return ""
    here = residuals_at(error, point, tick)
    sides = (
        [min(a * s, b * s) for a, b in here for s in norm.signs]
        if norm.pointwise or len(norm.orders) > 1
        else []
    )
    for axis in range(len(point)) if 1 in norm.orders else ():
        if region.contains(moved := [x + _STEP * (i == axis) for i, x in enumerate(point)]):
            there = residuals_at(error, moved, tick)
            sides += [max(c - b, a - d) / _STEP for (a, b), (c, d) in zip(here, there)]
    limit = cast(Real, bound) * mpq(-1 if norm.is_infimum else 1)
    if any(compare(side, limit) == 1 for side in sides):
        return label_of(dict(zip(region.variables, point)))  # type: ignore[arg-type]
    return ""


def theorem_to_attack(verdict: Verdict) -> Theorem | None:
    if not verdict or verdict.document is None or "parameters" not in verdict.document:
        return None
    return read_theorem(verdict.document)


def is_open_to_points(theorem: Theorem) -> bool:
    """Whether values at a point or two can show it to be false."""
    if not isinstance(error := theorem.subject, Error):
        return not theorem.blocks
    norm = error.measure
    from_above = theorem.relation in ((">=", ">", "==") if norm.is_infimum else ("<=", "<", "=="))
    return from_above and bool(norm.orders) and isinstance(norm.p, float)


def attack_theorem(
    theorem: Theorem, find: Callable[[Any, Callable[[Any], bool], int], Any], judge: Judge
) -> None:
    """A point that contradicts it is a bug in netproof, and is raised as one. Where points say
    nothing, as of sizes and integrals, a few small members are decided whole."""
    from hypothesis import strategies as st

    by_points = is_open_to_points(theorem)
    examples, furthest = (_EXAMPLES, _FURTHEST) if by_points else (_MEMBERS, _FURTHEST // 2)
    error = theorem.subject
    size = len(error.network.inputs) if by_points and isinstance(error, Error) else 0
    share = st.one_of(
        st.integers(0, _GRID).map(lambda j: mpq(j, _GRID)),
        st.integers(0, _FURTHEST + 4).flatmap(
            lambda d: st.integers(0, 2**d).map(lambda j: mpq(j, 2**d))
        ),
    )
    places = st.tuples(*[st.tuples(share, st.integers(0, furthest))] * len(theorem.parameters))
    cases = st.tuples(
        places, st.sampled_from([1, -1]), st.integers(0, 8), st.tuples(*[share] * size)
    )

    def contradiction(case: Any) -> str:
        values: Values = {}
        with suppress(InputError, OutOfTime):  # the member is too large
            for parameter, (where, step) in zip(theorem.parameters, case[0]):
                span = range_at(parameter, values)
                if (
                    value := value_in(
                        span, ZERO if parameter.whole else where, step if parameter.whole else None
                    )
                ) is None:
                    return ""
                values[parameter.name] = value
            member = with_adversary(theorem_with(theorem, values), mpq(case[1]), mpq(1000))
            if not by_points:
                verdict = judge(member, replace(Options.within(_SECONDS), sharpen=False))
                return label_of(values) or "its one member" if verdict.status == "refuted" else ""
            if place := breaks(member, case[2], list(case[3])):
                return f"{label_of(values)} and {place}"
        return ""

    if case := find(cases, lambda case: bool(contradiction(case)), examples):
        raise Contradiction(f"a test at {contradiction(case)} contradicts the proof that {theorem}")
