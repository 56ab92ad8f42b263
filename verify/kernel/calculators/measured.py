"""Values that the kernel computes outright, with no search and so with no certificate."""

from typing import NamedTuple

from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.formula import Call, Real
from verify.kernel.ledger import Point
from verify.kernel.reals import compare, enclose_real, is_narrow
from verify.kernel.verdict import Goal, Status, Verdict, status_from_signs

# The calculators, as a verdict's `trusts` names them. Replay cannot check what they find.
COMPARISON, FINITE, INTEGRATION, KINKS = (
    f"the calculator for {subject} (no certificate)"
    for subject in ("exact numbers", "finite sets", "integrals", "kinks")
)

_TIED = "the two sides agree to the highest precision tried"
_WIDE = "the enclosure could not be narrowed enough"


class Measured(NamedTuple):
    """lower <= value <= upper. The witness attains at least `lower`; for a minimum, `upper`."""

    lower: Real
    upper: Real
    method: str
    witness: Point | None = None
    trusts: tuple[str, ...] = (RATIONALS,)


def decide_measured(
    name: str, measured: Measured, goal: Goal, calculator: str = COMPARISON
) -> Verdict:
    (low, high, method, witness, trusts), (relation, bound, digits) = measured, goal
    lower, upper = enclose_real(low, digits)[0], enclose_real(high, digits)[1]
    status: Status
    if bound is None:
        status = "proved" if low == high or is_narrow(lower, upper, digits - 1) else "undecided"
    else:
        status = status_from_signs(compare(low, bound), compare(high, bound), relation)
    rounding = [BALLS for number in (low, high, bound) if isinstance(number, Call)]
    return Verdict(
        status=status,
        statement=name if bound is None else f"{name} {relation} {bound}",
        method=method,
        lower=lower,
        upper=upper,
        exact=low if low == high else None,
        relation=None if bound is None else relation,
        bound=bound,
        witness=witness,
        trusts=tuple(dict.fromkeys((RATIONALS, *rounding, *trusts, calculator))),
        reason="" if status != "undecided" else _TIED if low == high else _WIDE,
    )


def decide_numbers(name: str, value: Real, relation: str, bound: Real) -> Verdict:
    """Compare two exact numbers."""
    measured = Measured(value, value, "exact computation, which needs no certificate")
    return decide_measured(name, measured, Goal(relation, bound, digits=15))
