"""Values that the kernel computes outright, with no search and so with no certificate."""

from dataclasses import replace
from typing import NamedTuple

from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.formula import Real
from verify.kernel.ledger import Point
from verify.kernel.reals import compare, enclose_real, is_narrow
from verify.kernel.verdict import Goal, Verdict, decide_numbers


class Measured(NamedTuple):
    """lower <= value <= upper. The witness attains at least `lower`; for a minimum, `upper`."""

    lower: Real
    upper: Real
    method: str
    witness: Point | None = None
    trusts: tuple[str, ...] = (RATIONALS,)


def decide_measured(name: str, measured: Measured, goal: Goal) -> Verdict:
    low, high = measured.lower, measured.upper
    lower, upper = enclose_real(low, goal.digits)[0], enclose_real(high, goal.digits)[1]
    if goal.bound is None:
        verdict = decide_numbers(name, lower, "<=", upper)
        verdict = replace(verdict, statement=name, relation=None, bound=None)
        settled = low == high or is_narrow(lower, upper, goal.digits - 1)
    else:
        verdict = decide_numbers(name, low, goal.relation, goal.bound)
        # An inequality holds, or fails, throughout an interval if it does so at both ends.
        settled = low == high or (
            verdict.status == decide_numbers(name, high, goal.relation, goal.bound).status
            and (
                goal.relation not in ("==", "!=")
                or compare(low, goal.bound) == compare(high, goal.bound)
            )
        )
    rounding = () if lower == low else (BALLS,)
    return replace(
        verdict,
        status=verdict.status if settled else "undecided",
        reason=verdict.reason if settled else "the enclosure could not be narrowed enough",
        method=measured.method,
        lower=lower,
        upper=upper,
        exact=low if low == high else None,
        witness=measured.witness,
        trusts=tuple(dict.fromkeys((*verdict.trusts, *measured.trusts, *rounding))),
    )
