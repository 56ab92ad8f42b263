"""The rule `witness`: the value at one point of the region bounds an extremum from below."""

from collections.abc import Sequence

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import BALLS, RATIONALS, Extended, Value, ends, precision
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.evaluate import Values
from verify.kernel.fields import Json, fields, integer, items, real
from verify.kernel.ledger import Finding, Ledger, Point
from verify.kernel.problem import Problem

DEFAULT_BITS = 128


class _Watched(Values):
    """Notes any use of Arb, which a rational result can hide: floor(pi*x), or relu(-pi)."""

    used_balls = False

    def apply(self, op: str, args: Sequence[Value]) -> Value:
        result = super().apply(op, args)
        self.used_balls |= not isinstance(result, mpq)
        return result


def witness_step(point: Point, bits: int = DEFAULT_BITS) -> Json:
    step: Json = {"rule": "witness", "point": [str(x) for x in point]}
    return step if bits == DEFAULT_BITS else {**step, "bits": bits}


def describe_point(problem: Problem, point: Point) -> str:
    return ", ".join(f"{name} = {x}" for name, x in zip(problem.region.variables, point))


def enclose_largest_side(
    problem: Problem, point: Point, bits: int = DEFAULT_BITS
) -> tuple[Extended, Extended, bool]:
    """Bounds on the largest side at `point`, and whether rationals alone gave them."""
    values = _Watched()
    with precision(bits):
        try:
            residuals = problem.residuals(values, list(map(values.constant, point)))
        except InputError as error:
            place = describe_point(problem, point)
            raise InputError(f"the target is undefined at {place}: {error}") from None
        sides = [
            ends(residuals[output] if sign > 0 else -residuals[output])
            for output, sign in problem.sides
        ]
    return max(low for low, _ in sides), max(high for _, high in sides), not values.used_balls


def check_witness(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "witness", "rule point", "bits")
    if not problem.is_extremum:
        raise Inapplicable(f"a point does not bound the norm {problem.norm}")
    point = tuple(real(x, "witness") for x in items(step["point"], "witness"))
    bits = integer(step.get("bits", DEFAULT_BITS), "bits", 2, limits.PRECISION_BITS)
    if not problem.region.contains(point):
        raise Rejected(f"the witness {describe_point(problem, point)} is outside the domain")
    low, high, exact = enclose_largest_side(problem, point, bits)
    exact &= all(part.is_rational for part in problem.region.parts)
    return Finding(
        method="witness",
        lower=low,
        witness=point,
        trusts=(RATIONALS,) if exact else (RATIONALS, BALLS),
        notes=high,
    )
