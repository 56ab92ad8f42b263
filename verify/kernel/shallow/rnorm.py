"""The rule `rnorm`: the R-norm of a shallow ReLU network on a convex domain.

The R-norm of f is the least total variation of a signed measure rho with f(x) = affine(x) +
the integral of relu(b.x + c) d rho(b, c), over unit vectors b. Across a hyperplane that meets the
domain's interior, the gradient of f jumps by the mass that rho puts on that hyperplane's two units,
so rho has at least the sum of those jumps. The network attains it, since its other units are affine
on the domain.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cmp_to_key, partial
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items
from verify.kernel.formula import ZERO, Call, Formula, Real
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.network import ACTIVATIONS, Net
from verify.kernel.piecewise.polytope import Cell, cell_of
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.region import Span
from verify.kernel.shallow.roots import square, squared_length, sum_of_roots, total
from verify.kernel.shallow.units import Plane, Ridges, order

METHOD = "units merged by hyperplane"
Tick: TypeAlias = Callable[[], None]
Kinks: TypeAlias = dict[Plane, Real]  # the jump on each plane that meets the domain's interior


def kinks_in_region(problem: Problem, tick: Tick) -> list[Kinks]:
    """For each output of the residual."""
    if len(problem.region.parts) > 1:
        raise Inapplicable("the R-norm is defined on a convex domain, not on a union")
    (part,) = problem.region.parts
    ridges, free = Ridges(len(part.spans), tick), len(part.spans)
    inputs = list(ridges.inputs)
    for column, (low, high) in enumerate(part.spans):
        # Planes that differ only in a fixed input are one plane on the domain.
        if low is not None and high is not None and (low == high or order(low, high) == 0):
            inputs[column], free = ridges.constant(low), free - 1
    crosses = partial(_crosses_box, part.spans)
    if part.cuts:
        cell = cell_of(part)
        if cell is None or cell.dimension != free:
            raise Inapplicable("the R-norm needs a domain with an interior")
        crosses = partial(_crosses_cell, cell)
    residuals = map(ridges.shallow, problem.residuals(ridges, inputs))
    return [_kept(residual.jumps, crosses, tick) for residual in residuals]


def kinks_in_ball(problem: Problem, radius: Real, tick: Tick) -> list[Kinks]:
    """As `kinks_in_region`, for the ball about 0. The problem's region must be the whole space."""
    crosses = partial(crosses_ball, square(radius))
    return [_kept(kinks, crosses, tick) for kinks in kinks_in_region(problem, tick)]


def _kept(jumps: Kinks, crosses: Callable[[Plane], bool], tick: Tick) -> Kinks:
    kept = {}
    for plane, jump in jumps.items():
        tick()
        if crosses(plane):
            kept[plane] = jump
    return kept


def crosses_ball(squared_radius: Real, plane: Plane) -> bool:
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


def magnitude(value: Real) -> Real:
    return -value if order(value, ZERO) < 0 else value


def norm_of(kinks: Kinks) -> Real:
    return sum_of_roots((magnitude(c), squared_length(plane.normal)) for plane, c in kinks.items())


def greatest(values: Iterable[Real]) -> Real:
    return max(values, key=cmp_to_key(order))


def _may_jump(formula: Formula) -> bool:
    return isinstance(formula, Call) and (
        formula.op in ("heaviside", "floor", "ceil") or any(map(_may_jump, formula.args))
    )


def as_variation(problem: Problem) -> Problem:
    """On an interval, the R-norm of a continuous function is the variation of its derivative."""
    if len(problem.region.variables) > 1 or len(problem.region.parts) > 1:
        raise Inapplicable("the R-norm is a derivative's variation only on one interval")
    formulas: list[Formula] = []
    for side in (problem.network, problem.target):
        formulas += (
            [ACTIVATIONS[a.name] for a in side.activations] if isinstance(side, Net) else side
        )
    if any(map(_may_jump, formulas)):
        raise Inapplicable("the function may jump, and then it has no finite R-norm")
    return replace(problem, norm="variation")


def _by_variation(ledger: Ledger, steps: list[object]) -> Finding:
    inner = Ledger(as_variation(ledger.problem), ledger.tick)
    for step in steps:
        if not isinstance(step, dict):
            raise Rejected("rnorm.variation: a step is not an object")
        inner.apply(step)
    findings = [entry.finding for entry in inner.entries]
    methods = "; ".join(dict.fromkeys(finding.method for finding in findings))
    return Finding(
        method=f"total variation of the derivative ({methods})",
        uppers=inner.uppers,
        lower=inner.lower,
        exact=inner.exact,
        trusts=tuple(dict.fromkeys(name for finding in findings for name in finding.trusts)),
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
    target = problem.target
    rational = (
        all(isinstance(number, mpq) for number in numbers)
        and problem.network.is_rational
        and all(part.is_rational for part in problem.region.parts)
        and (target.is_rational if isinstance(target, Net) else all(map(_is_rational, target)))
    )
    return (RATIONALS,) if rational else (RATIONALS, BALLS)


def _is_rational(formula: Formula) -> bool:
    """Whether `formula` holds no constant that the parser left as a call."""
    if not isinstance(formula, Call):
        return True
    constant = all(isinstance(arg, mpq) for arg in formula.args)
    return not constant and all(map(_is_rational, formula.args))
