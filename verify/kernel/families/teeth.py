"""A tooth is a piecewise linear map of an interval into itself, which a loop applies many times."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.formula import ONE, ZERO

_FIRST_STEPS, _LAST_STEPS, _MOST_BRANCHES = 4, 2, 1024


class Branch(NamedTuple):
    """slope * t + shift on [low, high]"""

    low: mpq
    high: mpq
    slope: mpq
    shift: mpq

    def at(self, t: mpq) -> mpq:
        return self.slope * t + self.shift


Tooth: TypeAlias = tuple[Branch, ...]


class Orbit(NamedTuple):
    """Where so many `steps` of `tooth` take `start`."""

    tooth: Tooth
    start: Sum
    steps: Sum
    ends_whole: bool = False

    @property
    def steepest(self) -> mpq:
        return max(abs(branch.slope) for branch in self.tooth)

    @property
    def is_uniform(self) -> bool:
        return all(abs(branch.slope) == self.steepest for branch in self.tooth)

    @property
    def span(self) -> tuple[mpq, mpq]:
        return self.tooth[0].low, self.tooth[-1].high

    @property
    def is_full(self) -> bool:
        """Whether each branch maps onto the whole interval."""
        return all({b.at(b.low), b.at(b.high)} == set(self.span) for b in self.tooth)


def tooth_of(space: Space, f: Sum, name: str, low: mpq, high: mpq) -> Tooth | None:
    """f on [low, high], if it is a piecewise linear function of that symbol alone."""
    relus = sorted(space.sources(f) - {name}, key=lambda each: space.symbols[each].rank)
    if low >= high or any(space.symbols[each].op != "relu" for each in relus):
        return None
    forms = [*(space.symbols[each].arguments[0] for each in relus), f]
    if any([x[1:] for x in term] not in ([], [(1, 1)]) for form in forms for term in form.terms):
        return None
    found: list[Branch] = []
    waiting = [(low, high)]
    while waiting and len(found) < _MOST_BRANCHES:
        space.tick()
        (a, b), lines = waiting.pop(), {name: (ONE, ZERO), "": (ZERO, ONE)}
        for each, form in zip([*relus, None], forms):
            parts = [(c, lines[term[0][0] if term else ""]) for term, c in form.terms.items()]
            slope, shift = (sum((c * line[i] for c, line in parts), ZERO) for i in (0, 1))
            if each is None:
                is_same = bool(found) and found[-1][2:] == (slope, shift)
                found.append(Branch(found.pop().low if is_same else a, b, slope, shift))
            elif slope and a < (root := -shift / slope) < b:
                waiting += [(root, b), (a, root)]
                break
            else:
                lines[each] = (slope, shift) if slope * (a + b) + 2 * shift > 0 else (ZERO, ZERO)
    return None if waiting else tuple(found)


def _inside(space: Space, branch: Branch, t: Sum) -> bool:
    return space.holds(t - branch.low) and space.holds(-t + branch.high)


def _branches(space: Space, tooth: Tooth, t: Sum) -> Iterator[Branch]:
    return (branch for branch in tooth if _inside(space, branch, t))


def _within_one_branch(space: Space, branch: Branch, t: Sum, count: Sum) -> Sum | None:
    """On a rising branch an orbit is monotone, so it stays there if its last step starts there."""
    if not space.exact(t * (branch.slope - 1) + branch.shift):
        return t
    if branch.slope <= 0:
        return None

    def after(steps: Sum) -> Sum:
        if branch.slope == 1:
            return t + steps * branch.shift
        fixed = branch.shift / (1 - branch.slope)
        return (t - fixed) * space.power(Sum.of(branch.slope), steps) + fixed

    return after(count) if _inside(space, branch, after(count - 1)) else None


def _on_one_flank(space: Space, orbit: Orbit) -> Sum | Orbit:
    """b equal flanks on [0, 1], the first rising, take t to the distance of b*t from the even
    numbers. So n steps take it to that of b^n * t."""
    tooth, t, count, _ = orbit
    is_zigzag = (
        orbit.is_full and orbit.is_uniform and orbit.span == (ZERO, ONE) and tooth[0].slope > 0
    )
    if not is_zigzag or any(
        space.symbols[name].meaning or space.symbols[name].op for name in t.names
    ):
        return orbit
    u = space.power(Sum.of(len(tooth)), count) * t
    if (start := space.below(u)) is None or not space.is_whole(start):
        return orbit
    if space.holds(start + 1 - u):
        for parity, value in ((0, u - start), (1, start + 1 - u)):
            if space.is_whole((start + parity) * mpq(1, 2)):
                return value
    return orbit._replace(ends_whole=space.holds(start - u))


def follow(space: Space, orbit: Orbit) -> Sum | Orbit:
    """Its end as a formula; failing that, the rest of it after the steps that are plain."""
    tooth, t, count, _ = orbit
    for _ in range(_FIRST_STEPS):
        if not count:
            return t
        if not (branches := list(_branches(space, tooth, t))):
            space.doubt(*(t - branch.low for branch in tooth[1:]))
            break
        for last in range(_LAST_STEPS + 1):
            for branch in branches if space.holds(count - last) else ():
                end = _within_one_branch(space, branch, t, count - last)
                for _ in range(last):
                    step = None if end is None else next(_branches(space, tooth, end), None)
                    end = None if end is None or step is None else end * step.slope + step.shift
                if end is not None:
                    return end
        if not space.holds(count - 1):
            space.doubt(count - 1)
            break
        t, count = t * branches[0].slope + branches[0].shift, count - 1
    return _on_one_flank(space, Orbit(tooth, t, count)) if count else t


def density_after(space: Space, orbit: Orbit, density: Sum, name: str) -> Sum:
    """For a tooth with full branches, the polynomial q for which the integral of q(t) * h(t) is
    that of density(t) * h(the end of t's orbit), whatever h is.

    One step is a linear map on polynomials, which multiplies the leading term of degree d by the
    sum of 1/(|slope| * slope^d). The density is split into its eigenvectors.
    """
    t = Sum.symbol(name)

    def step(q: Sum) -> Sum:
        space.tick()
        return Sum.total(
            q.replaced(name, (t - b.shift) * (1 / b.slope)) * (1 / abs(b.slope))
            for b in orbit.tooth
        )

    if (first := step(density)) == density:
        return density
    space.require(orbit.steps - 1, "the loop may have no step")
    degrees = range(len(density.coefficients(name)))
    rates = {sum((1 / (abs(b.slope) * b.slope**d) for b in orbit.tooth), ZERO) for d in degrees}
    result, rest = NOTHING, first
    for rate in rates - {ZERO}:
        part, others = first, rates - {ZERO, rate}
        for other in others:
            part = step(part) - part * other
        part *= 1 / prod((rate - other for other in others), start=ONE)
        if part and step(part) == part * rate:
            result, rest = result + part * space.power(Sum.of(rate), orbit.steps - 1), rest - part
    if rest:
        raise Inapplicable("the moments of the tooth are not sums of exponentials")
    return result
