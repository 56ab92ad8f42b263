"""Signs of constants, for methods that decline where a sign or a size cannot be settled."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cmp_to_key

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import Inapplicable, InputError, TooLarge
from verify.kernel.formula import ZERO, Real
from verify.kernel.reals import compare, enclose_real, simplified

_HUGE = (
    "the weights and the target combine to a number that is too large: "
    f"the limit is {limits.NUMBER_BITS} bits, or half of that if it is irrational"
)


@contextmanager
def declining_huge() -> Iterator[None]:
    """Numbers within the limits can multiply to one past them, which is no fault of the input."""
    try:
        yield
    except TooLarge:
        raise Inapplicable(_HUGE) from None


def plain(value: Real) -> Real:
    """`value`, as a rational if it is seen to be one."""
    try:
        return value if isinstance(value, mpq) else simplified(value)
    except InputError as error:
        raise TooLarge(str(error)) from None


def enclosable(value: Real) -> Real:
    """`value`, once it is known to have the rational bounds that a verdict shows."""
    try:
        enclose_real(value, 1)
    except InputError:
        raise Inapplicable(_HUGE) from None
    return value


def order(left: Real, right: Real) -> int:
    """The sign of left - right."""
    try:
        sign = compare(left, right)
    except InputError:
        raise Inapplicable(_HUGE) from None
    if sign is None:
        raise Inapplicable("two irrational constants agree to the highest precision tried")
    return sign


def magnitude(value: Real) -> Real:
    return -value if order(value, ZERO) < 0 else value


def greatest(values: Iterable[Real]) -> Real:
    return max(values, key=cmp_to_key(order))
