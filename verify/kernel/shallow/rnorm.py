"""The rule `rnorm`: the R-norm of a shallow ReLU network on a convex domain.

The R-norm of f is the least total variation of a signed measure rho with f(x) = affine(x) +
the integral of relu(b.x + c) d rho(b, c), over unit vectors b. Across a hyperplane that meets the
domain's interior, the gradient of f jumps by the mass that rho puts on that hyperplane's two units,
so rho has at least the sum of those jumps. The network attains it, since its other units are affine
on the domain.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.errors import Inapplicable, located
from verify.kernel.fields import Json, fields, integer, items
from verify.kernel.formula import CONSTANTS, FUNCTIONS, ZERO, Formula, Real, uses
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.network import Net
from verify.kernel.piecewise.polytope import Cell, cell_of
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.region import Span
from verify.kernel.shallow.constants import declining_huge, enclosable, greatest, magnitude, order
from verify.kernel.shallow.roots import square, squared_length, sum_of_roots, total
from verify.kernel.shallow.units import Plane, Ridges

METHOD = "units merged by hyperplane"
Tick: TypeAlias = Callable[[], None]
Kinks: TypeAlias = dict[Plane, Real]  # the jump on each plane that meets the domain's interior
_MAY_BE_IRRATIONAL = {"^", *CONSTANTS, *FUNCTIONS} - {"abs", "max", "min", "relu"}


@declining_huge()
def kinks_in_region(problem: Problem, tick: Tick) -> list[Kinks]:
    """For each output of the residual."""
    if len(problem.region.parts) > 1:
        raise Inapplicable("the R-norm is defined on a convex domain, not on a union")
    (part,) = problem.region.parts
    ridges, free = Ridges(len(part.spans), tick), len(part.spans)
    inputs = list(ridges.inputs)
    for column, (low, high) in enumerate(part.spans):
        # Planes that differ only in a fixed input are one plane on the domain.
        if low is not None and high is not None and order(low, high) == 0:
            inputs[column], free = ridges.constant(low), free - 1
    crosses = partial(_crosses_box, part.spans)
    if part.cuts:
        cell = cell_of(part)
        if cell is None or cell.dimension != free:
            raise Inapplicable("the R-norm needs a domain with an interior")
        crosses = partial(_crosses_cell, cell)
    with located("the target"):  # a network is defined everywhere
        residuals = problem.residuals(ridges, inputs)
    return [_kept(ridges.shallow(residual).jumps, crosses, tick) for residual in residuals]


@declining_huge()
def kinks_in_ball(problem: Problem, radius: Real, tick: Tick) -> list[Kinks]:
    """As `kinks_in_region`, for the ball about 0. The problem's region must be the whole space."""
    crosses = partial(_crosses_ball, square(radius))
    return [_kept(kinks, crosses, tick) for kinks in kinks_in_region(problem, tick)]


def _kept(jumps: Kinks, crosses: Callable[[Plane], bool], tick: Tick) -> Kinks:
    kept = {}
    for plane, jump in jumps.items():
        tick()
        if crosses(plane):
            kept[plane] = jump
    return kept


def _crosses_ball(squared_radius: Real, plane: Plane) -> bool:
    return order(square(plane.offset), squared_radius * squared_length(plane.normal)) < 0


def _crosses_box(spans: Sequence[Span], plane: Plane) -> bool:
    def reaches(sign: int) -> bool:
        terms = [plane.offset]
        for column, weight in plane.normal:
            if direction := sign * order(weight, ZERO):
                if (end := spans[column].high if direction > 0 else spans[column].low) is None:
                    return True
                terms.append(weight * end)
        return order(total(terms), ZERO) == sign

    return reaches(1) and reaches(-1)


def _crosses_cell(cell: Cell, plane: Plane) -> bool:
    def sign(row: Sequence[mpq]) -> int:
        terms = (weight * row[1 + column] for column, weight in plane.normal)
        return order(total([plane.offset * row[0], *terms]), ZERO)

    return any(map(sign, cell.lines)) or {1, -1} <= set(map(sign, cell.rows))


@declining_huge()
def norm_of(kinks: Kinks) -> Real:
    terms = ((magnitude(jump), squared_length(plane.normal)) for plane, jump in kinks.items())
    return enclosable(sum_of_roots(terms))


def _uses_any(problem: Problem, ops: Iterable[str]) -> bool:
    """Whether the target, or an activation, uses one of `ops`."""
    formulas: list[Formula] = []
    for side in (problem.network, problem.target):
        formulas += [a.formula for a in side.activations] if isinstance(side, Net) else side
    return any(uses(formula, op) for op in ops for formula in formulas)


def as_variation(problem: Problem) -> Problem:
    """On an interval, the R-norm of a continuous function is the variation of its derivative."""
    if len(problem.region.variables) > 1 or len(problem.region.parts) > 1:
        raise Inapplicable("the R-norm is a derivative's variation only on one interval")
    if _uses_any(problem, ("heaviside", "floor", "ceil")):
        raise Inapplicable("the function may jump, and then it has no finite R-norm")
    return replace(problem, norm="variation")


def _by_variation(ledger: Ledger, steps: list[object]) -> Finding:
    lemma = ledger.lemma(as_variation(ledger.problem), steps)
    return Finding(
        method=f"total variation of the derivative ({'; '.join(lemma.methods)})",
        uppers=lemma.uppers,
        lower=lemma.lower,
        exact=lemma.exact,
        trusts=lemma.trusts,
    )


def check_rnorm(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    if problem.norm != "rnorm":
        raise Inapplicable(f"the rule rnorm does not bound the norm {problem.norm}")
    if "variation" in step:
        fields(step, "rnorm", "rule variation")
        return _by_variation(ledger, items(step["variation"], "rnorm.variation"))
    fields(step, "rnorm", "rule digits")
    digits = integer(step["digits"], "rnorm.digits", 1, limits.DIGITS)
    norms = [norm_of(kinks) for kinks in kinks_in_region(problem, ledger.tick)]
    enclosures = [enclose_real(norm, digits) for norm in norms]
    return Finding(
        method=METHOD,
        uppers={side: enclosures[side.output][1] for side in problem.sides},
        lower=max(low for low, _ in enclosures),
        exact=greatest(norms),
        trusts=trusts_of(problem, *norms),
    )


def trusts_of(problem: Problem, *numbers: Real) -> tuple[str, ...]:
    """Balls come in as soon as an irrational number is compared."""
    nets = (side for side in (problem.network, problem.target) if isinstance(side, Net))
    rational = (
        all(isinstance(number, mpq) for number in numbers)
        and all(net.is_rational for net in nets)
        and all(part.is_rational for part in problem.region.parts)
        and not _uses_any(problem, _MAY_BE_IRRATIONAL)
    )
    return (RATIONALS,) if rational else (RATIONALS, BALLS)
