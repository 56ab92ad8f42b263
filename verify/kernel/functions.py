"""The functions of one argument. Everything that netproof knows of one is its entry here."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import gmpy2
from flint import arb, arb_series
from gmpy2 import mpq

from verify.kernel.errors import InputError

INFINITY = math.inf
Extended: TypeAlias = mpq | float  # the only floats are the two infinities
Value: TypeAlias = mpq | arb  # exact for as long as it can be
ZERO, ONE = mpq(0), mpq(1)


class Function(NamedTuple):
    """`exact` gives the value at a rational if that is rational, and raises where there is none.
    `ball` encloses the values on a finite ball, and is not finite if one may not exist.

    A function either has a `meaning`, a formula in z to which the graph reduces it, or is a node of
    the graph. Then it has a `derivative`, a formula in z and its own value y, and where it is
    analytic a `series`. For its remainder, `coefficient(z, n)` may bound |f^(n)|/n! on a ball more
    closely than the series at that ball does. An `identity` writes a node in simpler ones. A `tail`
    equals it for some y in [0, 1], wherever z > 0 or, if it has no parity, everywhere. The
    last four fields name it in other libraries, if it is not the same name there; an empty one says
    to use the meaning.
    """

    exact: Callable[[mpq], mpq | None]
    ball: Callable[[arb], Value]
    meaning: str = ""
    derivative: str = ""
    series: Callable[[arb_series], arb_series] | None = None
    coefficient: Callable[[arb, int], arb] | None = None
    values: tuple[Extended, Extended] = (-INFINITY, INFINITY)  # bounds on them
    rising: bool = False  # it never falls
    parity: int = 0  # f(-z) = parity * f(z), unless that is 0
    period: str = ""
    jumps: bool = False
    inside: mpq | None = None  # a point of its domain, if that is not the whole line
    domain: tuple[Extended, Extended] = (-INFINITY, INFINITY)  # of a node; `exact` tells its ends
    identity: str = ""
    tail: str = ""
    special: tuple[tuple[str, str], ...] = ()  # arguments above 0, each with its value
    angle: tuple[str, ...] = ()  # the cosine and the sine of its value
    numpy: str | None = None
    mpmath: str | None = None
    sympy: str | None = None
    onnx: str = ""


def through_ends(function: Callable[[arb], arb]) -> Callable[[arb], arb]:
    """For a function that never falls. It stays tight on wide balls."""
    return lambda x: function(x) if x.is_exact() else function(x.lower()).union(function(x.upper()))


def _at_zero(value: mpq) -> Callable[[mpq], mpq | None]:
    return lambda z: value if z == 0 else None


def _root(z: mpq) -> mpq | None:
    if z < 0:
        raise InputError("a negative number has no real root or fractional power")
    if gmpy2.is_square(z.numerator) and gmpy2.is_square(z.denominator):
        return mpq(gmpy2.isqrt(z.numerator), gmpy2.isqrt(z.denominator))
    return None


def _log(z: mpq) -> mpq | None:
    if z <= 0:
        raise InputError("the logarithm needs a positive argument")
    return ZERO if z == 1 else None


def _log2(z: mpq) -> mpq | None:
    exponent = z.numerator.bit_length() - z.denominator.bit_length()
    return mpq(exponent) if z == mpq(2) ** exponent else _log(z)


def _asin(z: mpq) -> mpq | None:
    if abs(z) > 1:
        raise InputError("asin needs an argument from -1 to 1")
    return ZERO if z == 0 else None


def _magnitude(z: arb) -> arb:
    return z.abs_lower().union(z.abs_upper()).nonnegative_part()


def _sigmoid(z: arb) -> arb:
    """For an exact z, whose sign is known."""
    # The exponential is kept at most 1: it cannot overflow, and the lower tail keeps its digits.
    small = (-abs(z)).exp()
    return (1 if z >= 0 else small) / (1 + small)


def _sigmoid_series(z: arb_series) -> arb_series:
    return 1 - (z.exp() + 1).inv() if z[0] < 0 else ((-z).exp() + 1).inv()


def _tanh_series(z: arb_series) -> arb_series:
    doubled = z + z  # a product with 2 would be one of two series
    half = ((doubled if z[0] < 0 else -doubled).exp() + 1).inv()
    return 1 - (half + half) if z[0] < 0 else half + half - 1


def _heaviside(z: arb) -> Value:
    return ONE if z >= 0 else ZERO if z < 0 else arb(0).union(arb(1))


def _sign(z: arb) -> Value:
    return ONE if z > 0 else -ONE if z < 0 else ZERO if z.is_zero() else arb(0, 1)


def _whole(rounding: Callable[[arb], arb]) -> Callable[[arb], Value]:
    def rounded(z: arb) -> Value:
        result = through_ends(rounding)(z)
        is_short = result.is_exact() and abs(result) < 2**4096
        return mpq(int(result.unique_fmpz() or 0)) if is_short else result

    return rounded


def _exp_coefficient(z: arb, n: int) -> arb:
    return z.upper().exp() / arb.fac_ui(n)


def _log_coefficient(z: arb, n: int) -> arb:
    return z.lower() ** -n / n if z > 0 else arb.nan()


def _wave_coefficient(_: arb, n: int) -> arb:
    return 1 / arb.fac_ui(n)


def _atan_coefficient(z: arb, n: int) -> arb:
    """atan(x) is the imaginary part of log(1 + ix)."""
    return (1 + z.abs_lower() ** 2).rsqrt() ** n / n


def _tanh_coefficient(z: arb, n: int) -> arb:
    """tanh(x) is the sum of 1/(x - p) over its poles p = i*pi*(k + 1/2).

    So coefficient n is at most the sum of |x - p|^-(n+1). The sum of |x - p|^-2 is tanh(x)/x <= 1,
    and each |x - p|^2 is at least x^2 + pi^2/4 > x^2 + 39/16. Far out, tanh(x) is 1 plus twice the
    sum of (-1)^k exp(-2kx), whose derivatives of order n fall at least by `ratio` from k to k + 1.
    """
    nearest = z.abs_lower()
    if nearest > n // 2 + 1:
        ratio: arb = (-2 * nearest).exp() * 2**n
        return 2 * ratio / (1 - ratio) / arb.fac_ui(n)
    return (nearest * nearest + _POLE_SQUARED).rsqrt() ** (n - 1)


def _erf_coefficient(z: arb, n: int) -> arb:
    """By Cramer, |H_k(x)| <= 1.09 sqrt(2^k k!) exp(x^2/2); and 1.09 * 2/sqrt(pi) < 5/4."""
    squared = arb(2) ** (n - 1) / arb.fac_ui(n - 1) * (-(z.abs_lower() ** 2)).exp()
    return squared.sqrt() * 5 / (4 * n)


_POLE_SQUARED = arb(39) / 16
_POSITIVE, _SIGNED = (ZERO, INFINITY), (-ONE, ONE)
_PAST_A_RIGHT_ANGLE = mpq(11, 7)

# fmt: off
FUNCTIONS: dict[str, Function] = {
    # The graph has nodes of their own for these two.
    "relu": Function(
        lambda z: max(z, ZERO), lambda z: ZERO if z <= 0 else z.nonnegative_part(),
        values=_POSITIVE, rising=True, onnx="Relu"),
    "heaviside": Function(
        lambda z: mpq(z >= 0), _heaviside, values=(ZERO, ONE), rising=True, jumps=True),
    "abs": Function(abs, _magnitude, "relu(z) + relu(-z)", mpmath="fabs", sympy="Abs", onnx="Abs"),
    "sign": Function(
        lambda z: mpq((z > 0) - (z < 0)), _sign, "heaviside(z) - heaviside(-z)", onnx="Sign"),
    "floor": Function(
        lambda z: mpq(math.floor(z)), _whole(arb.floor), derivative="0",
        rising=True, jumps=True, tail="z - y", onnx="Floor"),
    "ceil": Function(
        lambda z: mpq(math.ceil(z)), _whole(arb.ceil), "-floor(-z)", sympy="ceiling", onnx="Ceil"),
    "sqrt": Function(
        _root, lambda z: through_ends(arb.sqrt)(z).nonnegative_part(), "z^(1/2)",
        inside=ONE, onnx="Sqrt"),
    "exp": Function(
        _at_zero(ONE), through_ends(arb.exp), derivative="y", series=arb_series.exp,
        coefficient=_exp_coefficient, values=_POSITIVE, rising=True, onnx="Exp"),
    "log": Function(
        _log, through_ends(arb.log), derivative="1/z", series=arb_series.log,
        coefficient=_log_coefficient, domain=_POSITIVE, rising=True, inside=ONE, onnx="Log"),
    "log2": Function(
        _log2, lambda z: through_ends(arb.log)(z) / arb.const_log2(), "log(z)/log(2)",
        inside=ONE, mpmath="", sympy=""),
    "sin": Function(
        _at_zero(ZERO), arb.sin, derivative="cos(z)", series=arb_series.sin,
        coefficient=_wave_coefficient, values=_SIGNED, parity=-1, period="2*pi", onnx="Sin"),
    "cos": Function(
        _at_zero(ONE), arb.cos, derivative="-sin(z)", series=arb_series.cos,
        coefficient=_wave_coefficient, values=_SIGNED, parity=1, period="2*pi", onnx="Cos"),
    "tan": Function(_at_zero(ZERO), arb.tan, "sin(z)/cos(z)", inside=ZERO, onnx="Tan"),
    "asin": Function(
        _asin, through_ends(arb.asin), derivative="(1 - z^2)^(-1/2)", series=arb_series.asin,
        values=(-_PAST_A_RIGHT_ANGLE, _PAST_A_RIGHT_ANGLE), rising=True, parity=-1, inside=ZERO,
        domain=_SIGNED, numpy="arcsin", onnx="Asin", angle=("sqrt(1 - z^2)", "z"),
        special=(("1/2", "pi/6"), ("sqrt(1/2)", "pi/4"), ("sqrt(3/4)", "pi/3"), ("1", "pi/2"))),
    "atan": Function(
        _at_zero(ZERO), through_ends(arb.atan), derivative="1/(1 + z^2)", series=arb_series.atan,
        values=(-_PAST_A_RIGHT_ANGLE, _PAST_A_RIGHT_ANGLE), rising=True, parity=-1,
        coefficient=_atan_coefficient, numpy="arctan", onnx="Atan", tail="pi/2 - atan(1/z)",
        angle=("1/sqrt(1 + z^2)", "z/sqrt(1 + z^2)"),
        special=(("sqrt(1/3)", "pi/6"), ("1", "pi/4"), ("sqrt(3)", "pi/3"))),
    "sinh": Function(_at_zero(ZERO), through_ends(arb.sinh), "(exp(z) - exp(-z))/2", onnx="Sinh"),
    "cosh": Function(_at_zero(ONE), arb.cosh, "(exp(z) + exp(-z))/2", onnx="Cosh"),
    "tanh": Function(
        _at_zero(ZERO), through_ends(arb.tanh), derivative="1 - y^2",
        series=_tanh_series, coefficient=_tanh_coefficient,
        values=_SIGNED, rising=True, parity=-1, identity="2/(1 + exp(-2*z)) - 1", onnx="Tanh"),
    "sigmoid": Function(
        _at_zero(ONE / 2), through_ends(_sigmoid), derivative="y - y^2", series=_sigmoid_series,
        coefficient=lambda z, n: _tanh_coefficient(z / 2, n) / 2 ** (n + 1),
        values=(ZERO, ONE), rising=True, identity="(1 + tanh(z/2))/2", onnx="Sigmoid"),
    "erf": Function(
        _at_zero(ZERO), through_ends(arb.erf), derivative="2/sqrt(pi)*exp(-z^2)",
        series=arb_series.erf, coefficient=_erf_coefficient,
        values=_SIGNED, rising=True, parity=-1, onnx="Erf",
        tail="1 - exp(-z^2)/sqrt(pi)/z * (1 - 1/(2*z^2) + 3/(4*z^4) - 15*y/(8*z^6))"),
}
# fmt: on
