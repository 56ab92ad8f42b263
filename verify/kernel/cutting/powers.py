"""Powers of norms, which add up over the parts of a domain. They stay exact where they can."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import ZERO, Real, call
from verify.kernel.intervals import Interval, weighted
from verify.kernel.ledger import Ledger
from verify.kernel.reals import enclose_real, simplified


class Total(NamedTuple):
    low: Extended
    high: Extended
    exact: Real | None


def raised(value: Extended, p: mpq, digits: int) -> Interval:
    """For value >= 0 and p > 0."""
    if not isinstance(value, mpq) or value in (0, 1) or p == 1:
        return value, value
    try:
        return enclose_real(_power(value, p), digits)
    except InputError:
        raise Inapplicable("a power of the value is too long a number") from None


def _power(value: Real, p: mpq) -> Real:
    return value if p == 1 else call("sqrt", value) if 2 * p == 1 else call("^", value, p)


def power_of(lemma: Ledger, p: mpq, digits: int) -> Interval:
    """Of the lemma's value, which is a norm."""
    if (exact := lemma.exact) is not None and p.denominator == 1:
        with suppress(InputError):
            if isinstance(power := simplified(_power(exact, p)), mpq):
                return power, power
    return raised(lemma.lower, p, digits)[0], raised(lemma.upper, p, digits)[1]


def root_of(total: Interval, p: mpq, digits: int) -> Total:
    low, high = max(total[0], ZERO), max(total[1], ZERO)
    bounds = raised(low, 1 / p, digits)[0], raised(high, 1 / p, digits)[1]
    is_exact = isinstance(low, mpq) and low == high < INFINITY and bounds[0] < bounds[1]
    return Total(*bounds, _power(mpq(low), 1 / p) if is_exact else None)


def norm_of(terms: Iterable[tuple[mpq, Ledger]], p: mpq, digits: int) -> Total:
    """The p-th root of the sum of weight * value^p."""
    return root_of(weighted((c, power_of(lemma, p, digits)) for c, lemma in terms), p, digits)
