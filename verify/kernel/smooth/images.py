"""The values of one function on intervals. Use inside `with precision(bits)`."""

import math

from flint import arb, ctx
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, Value, ball, enclose_call, ends
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import FUNCTIONS
from verify.kernel.intervals import Interval, hull, magnitude, meet
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.series import analytic

ROOT_CAUSE = "a negative number has no real root or fractional power"


class Unbounded(Exception):
    """No finite enclosure of `node` was found. If `certain`, it is undefined throughout."""

    def __init__(self, node: int, cause: str = "", *, certain: bool = False) -> None:
        self.node, self.cause, self.certain = node, cause, certain


def short_ends(value: Value) -> Interval:
    """As `ends`, but further out where an end would have thousands of digits."""
    return (value, value) if isinstance(value, mpq) else (-_above(-value), _above(value))


def _above(value: arb) -> Extended:
    if not value.is_finite():
        return INFINITY
    mantissa, exponent = map(int, value.upper().man_exp())
    size, most = exponent + mantissa.bit_length(), 2048 + 4 * ctx.prec
    if size > most:
        return INFINITY if mantissa > 0 else -(mpq(2) ** most)
    if size < -most:
        return mpq(2) ** -most if mantissa > 0 else ZERO
    return mpq(mantissa << exponent) if exponent >= 0 else mpq(mantissa, 1 << -exponent)


def shortened(values: Interval) -> Interval:
    """Rounded outward where an end is long, as repeated products would make it."""
    (low, high), most = values, 2048 + 8 * ctx.prec
    if isinstance(low, mpq) and low.numerator.bit_length() + low.denominator.bit_length() > most:
        low = -_above(-ball(low))
    if isinstance(high, mpq) and high.numerator.bit_length() + high.denominator.bit_length() > most:
        high = _above(ball(high))
    return low, high


def image(node: int, name: str, *args: Interval) -> Interval:
    """Raises `Unbounded` unless the function is seen to be defined on all of `args`."""
    if name == "^":
        return _power(node, *args)
    if name not in FUNCTIONS:
        return _counting(node, name, args)
    function, ((low, high),) = FUNCTIONS[name], args
    if function.inside is not None:
        _require_defined(node, name, max(low, min(function.inside, high)), certain=True)
        for end in (low, high):
            _require_defined(node, name, end, certain=False)
    least, most = function.values
    if function.rising:
        return (
            max(least, _at(name, low)[0]) if isinstance(low, mpq) else least,
            min(most, _at(name, high)[1]) if isinstance(high, mpq) else most,
        )
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        return least, most
    values, smooth = ball(low).union(ball(high)), analytic(name)
    slope = smooth.series(values, 2)[1] if smooth else arb.nan()
    points = (low, high) if low == high or slope > 0 or slope < 0 else (values,)
    return meet(hull(_at(name, point) for point in points), (least, most))


def _at(name: str, *args: Value) -> Interval:
    return short_ends(enclose_call(name, args))


def _require_defined(node: int, name: str, z: Extended, *, certain: bool) -> None:
    """The domain is an interval. So its point nearest to `inside`, and both ends, tell all."""
    function = FUNCTIONS[name]
    if isinstance(z, float) and z in function.domain:
        return
    try:
        function.exact(z if isinstance(z, mpq) else _beyond(function.domain, z))
    except InputError as error:
        raise Unbounded(node, str(error), certain=certain) from None


def _beyond(domain: Interval, side: float) -> mpq:
    return mpq(domain[1]) + 1 if side > 0 else mpq(domain[0]) - 1


def _corner_power(base: Extended, exponent: Extended) -> Interval:
    """base^exponent for base >= 0, as a limit where either is infinite."""
    if isinstance(exponent, float):
        return ZERO, INFINITY
    if isinstance(base, float):  # for an exponent of 0, the finite end of the base gives the 1
        return (INFINITY, INFINITY) if exponent > 0 else (ZERO, ZERO)
    # An exact power of a long base could have a million digits.
    is_short = abs(exponent) <= 64 or base in (ZERO, ONE)
    low, high = _at("^", base if is_short else ball(base), exponent)
    return max(low, ZERO), high


def _power(node: int, base: Interval, exponent: Interval) -> Interval:
    (low, high), (least, most) = base, exponent
    whole = least == most and isinstance(least, mpq) and least.denominator == 1
    if least < 0 and low <= 0 <= high:
        raise Unbounded(node, "division by zero", certain=low == high and most < 0)
    if low < 0 and not whole:
        fractional = isinstance(least, mpq) and most < math.ceil(least)
        raise Unbounded(node, ROOT_CAUSE, certain=high < 0 and fractional)

    # For a base that is not negative, a power is monotone in the base and in the exponent.
    def on(bases: Interval) -> Interval:
        return hull(_corner_power(x, y) for x in set(bases) for y in {least, most})

    if low >= 0 or int(least) % 2 == 0:
        return on(magnitude(low, high))
    near, far = on((max(-high, ZERO), -low))
    return -far, -near if high <= 0 else on((ZERO, high))[1]


def root(values: Interval, p: mpq) -> Interval:
    """The p-th root, for values that are not negative."""
    low, high = (
        ends(enclose_call("^", [end, 1 / p])) if isinstance(end, mpq) else (ZERO, INFINITY)
        for end in values
    )
    return max(low[0], ZERO), high[1]


def jump_image(name: str, z: Limit) -> Interval:
    """Of `floor` or `heaviside`, for which an open end matters."""
    if name == "heaviside":
        return mpq(z.low >= (ZERO, 0)), mpq(z.high >= (ZERO, 0))
    (low, _), (high, nudge) = z
    if isinstance(high, mpq):
        high = mpq(math.ceil(high) - 1 if nudge else math.floor(high))
    return mpq(math.floor(low)) if isinstance(low, mpq) else low, high


def _counting(node: int, name: str, args: tuple[Interval, ...]) -> Interval:
    points = [low for low, high in args if low == high and isinstance(low, mpq)]
    if len(points) < len(args):
        raise Unbounded(node, f"{name} needs whole numbers that are not negative")
    try:
        return _at(name, *points)
    except InputError as error:
        raise Unbounded(node, str(error), certain=True) from None
