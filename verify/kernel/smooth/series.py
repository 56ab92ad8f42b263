"""The analytic functions: their Taylor series, and bounds on the coefficients for a remainder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from flint import arb, arb_poly, arb_series, ctx
from gmpy2 import mpq

from verify.kernel.balls import ball, enclose_call

_POLE_SQUARED = arb(39) / 16


class Analytic(NamedTuple):
    """g as `series(c, n)`, its first n coefficients at c, and `image(z)`, its values on a ball.

    `coefficient(z, n)` is at least |g^(n)| / n! on the ball z, for n >= 1, in magnitude.
    """

    series: Callable[[arb, int], arb_poly]
    coefficient: Callable[[arb, int], arb]
    image: Callable[[arb], arb]


@contextmanager
def series_length(terms: int) -> Iterator[None]:
    """python-flint cuts every series at a global length, and reads the rest as exact zeros."""
    before, ctx.cap = ctx.cap, terms
    try:
        yield
    finally:
        ctx.cap = before


def _polynomial(series: arb_series, terms: int) -> arb_poly:
    return arb_poly(series.coeffs() if series.prec >= terms else [arb.nan()])


def _series(function: Callable[[arb_series], arb_series]) -> Callable[[arb, int], arb_poly]:
    return lambda centre, terms: _polynomial(function(arb_series([centre, 1], prec=terms)), terms)


def _image(op: str, *more: mpq) -> Callable[[arb], arb]:
    return lambda z: ball(enclose_call(op, [z, *more]))


def _logistic(rate: int, least: int) -> Callable[[arb, int], arb_poly]:
    """The series of least + (1 - least) * sigmoid(rate * z)."""

    def expanded(centre: arb, terms: int) -> arb_poly:
        # By symmetry the exponential is kept at most 1, so that it cannot overflow.
        slope, start, height = (-rate, least, 1 - least) if centre > 0 else (rate, 1, least - 1)
        series = (arb_series([centre * slope, slope], prec=terms).exp() + 1).inv()
        return _polynomial(series, terms) * height + start

    return expanded


def _tanh_coefficient(z: arb, n: int) -> arb:
    """tanh(x) is the sum of 1/(x - p) over its poles p = i*pi*(k + 1/2).

    So coefficient n is at most the sum of |x - p|^-(n+1). The sum of |x - p|^-2 is tanh(x)/x <= 1,
    and each |x - p|^2 is at least x^2 + pi^2/4 > x^2 + 39/16.
    """
    nearest = z.abs_lower()
    return (nearest * nearest + _POLE_SQUARED).rsqrt() ** (n - 1)


def _gaussian_coefficient(z: arb, n: int) -> arb:
    """Cramer's inequality: |H_n(x)| <= 1.09 * sqrt(2^n n!) * exp(x^2 / 2)."""
    nearest = z.abs_lower()
    return (arb(2) ** n / arb.fac_ui(n) * (-nearest * nearest).exp()).sqrt() * 9 / 8


def _gaussian_image(z: arb) -> arb:
    near, far = z.abs_lower(), z.abs_upper()
    return (-near * near).exp().union((-far * far).exp())


def _wave_coefficient(_: arb, n: int) -> arb:
    return 1 / arb.fac_ui(n)


ANALYTIC = {
    "exp": Analytic(
        _series(arb_series.exp), lambda z, n: z.upper().exp() / arb.fac_ui(n), _image("exp")
    ),
    "sin": Analytic(_series(arb_series.sin), _wave_coefficient, arb.sin),
    "cos": Analytic(_series(arb_series.cos), _wave_coefficient, arb.cos),
    "tanh": Analytic(_logistic(2, -1), _tanh_coefficient, _image("tanh")),
    "sigmoid": Analytic(
        _logistic(1, 0),
        lambda z, n: _tanh_coefficient(z / 2, n) / 2 ** (n + 1),
        _image("sigmoid"),
    ),
    "gaussian": Analytic(_series(lambda z: (-z * z).exp()), _gaussian_coefficient, _gaussian_image),
    # For a positive ball only.
    "log": Analytic(_series(arb_series.log), lambda z, n: z.lower() ** -n / n, _image("log")),
}


def power(exponent: mpq) -> Analytic:
    """z^exponent, for a positive ball; for a whole exponent, for a negative one too."""
    p = ball(exponent)

    def series(centre: arb, terms: int) -> arb_poly:
        coefficients = [_image("^", exponent)(centre)]
        for k in range(1, terms):
            coefficients.append(coefficients[-1] * (p - k + 1) / (k * centre))
        return arb_poly(coefficients)

    def coefficient(z: arb, n: int) -> arb:
        end = z.abs_lower() if exponent < n else z.abs_upper()
        return (p - n + 1).rising(n) / arb.fac_ui(n) * end ** (p - n)

    return Analytic(series, coefficient, _image("^", exponent))
