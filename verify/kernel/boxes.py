"""The rule `intervals`: plain ball evaluation over each box. Crude, but quick and always there."""

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import (
    BALLS,
    INFINITY,
    Extended,
    Value,
    ball,
    enclose_constant,
    ends,
    precision,
)
from verify.kernel.errors import Inapplicable
from verify.kernel.evaluate import VALUES
from verify.kernel.fields import Json, fields
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.problem import Side
from verify.kernel.region import Span


def _covering(span: Span) -> Value:
    if span.low is None or span.high is None:
        return arb.nan()
    if isinstance(span.low, mpq) and span.low == span.high:
        return span.low
    return ball(enclose_constant(span.low)).union(ball(enclose_constant(span.high)))


def check_intervals(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "intervals", "rule")
    if not problem.is_extremum:
        raise Inapplicable(f"interval evaluation does not bound the norm {problem.norm}")
    uppers: dict[Side, Extended] = dict.fromkeys(problem.sides, -INFINITY)
    with precision(128):
        for part in problem.region.parts:
            ledger.tick()
            residuals = problem.residuals(VALUES, list(map(_covering, part.spans)))
            for side in uppers:
                low, high = ends(residuals[side.output])
                uppers[side] = max(uppers[side], high if side.sign > 0 else -low)
    return Finding(method="interval evaluation", uppers=uppers, trusts=(BALLS,))
