"""The model of an analytic function of a model."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from flint import arb, arb_poly, arb_series, ctx
from gmpy2 import mpq

from verify.kernel.balls import ball, enclose_call
from verify.kernel.functions import FUNCTIONS
from verify.kernel.smooth.models import NO_ERROR, Model, Ridge, Space, span, spread

_PIECES = 6  # into which a secant's interval is cut


class Analytic(NamedTuple):
    """g as `series(c, n)`, its first n coefficients at c, and `image(z)`, its values on a ball.

    `coefficient(z, n)` is at least |g^(n)| / n! on the ball z, for n >= 1, in magnitude. It is not
    finite unless g is analytic there.
    """

    series: Callable[[arb, int], arb_poly]
    coefficient: Callable[[arb, int], arb]
    image: Callable[[arb], arb]


@cache
def analytic(name: str) -> Analytic | None:
    """A function of the table, if it has a series."""
    if name not in FUNCTIONS or (expanded := FUNCTIONS[name].series) is None:
        return None

    def series(centre: arb, terms: int) -> arb_poly:
        # python-flint cuts every series at a global length, and reads the rest as exact zeros.
        before, ctx.cap = ctx.cap, terms
        try:
            found = expanded(arb_series([centre, 1], prec=terms))
        except (ValueError, ZeroDivisionError):
            return arb_poly([arb.nan()] * terms)
        finally:
            ctx.cap = before
        return arb_poly(found.coeffs() if found.prec >= terms else [arb.nan()] * terms)

    def on_the_ball(z: arb, n: int) -> arb:
        found = series(z, n + 1)
        return found[n] if span(found).is_finite() else arb.nan()

    coefficient = FUNCTIONS[name].coefficient or on_the_ball
    return Analytic(series, coefficient, lambda z: ball(enclose_call(name, [z])))


@lru_cache(maxsize=256)
def power(exponent: mpq) -> Analytic:
    """z^exponent, for a positive ball; for a whole exponent, for a negative one too."""

    def image(z: arb) -> arb:
        return ball(enclose_call("^", [z, exponent]))

    def series(centre: arb, terms: int) -> arb_poly:
        p, coefficients = ball(exponent), [image(centre)]
        for k in range(1, terms):
            coefficients.append(coefficients[-1] * (p - k + 1) / (k * centre))
        return arb_poly(coefficients)

    def coefficient(z: arb, n: int) -> arb:
        if not (z > 0 or (z < 0 and exponent.denominator == 1)):
            return arb.nan()
        p, end = ball(exponent), z.abs_lower() if exponent < n else z.abs_upper()
        return (p - n + 1).rising(n) / arb.fac_ui(n) * end ** (p - n)

    return Analytic(series, coefficient, image)


class Composed(NamedTuple):
    """`error` is what the function added; `truncated` if a higher order would lessen it."""

    model: Model
    error: arb = NO_ERROR
    truncated: bool = False


class Composer:
    """Applies functions to models, up to one order."""

    def __init__(self, space: Space, order: int) -> None:
        self._space, self._order, self._small = space, order, arb(2) ** -(order + 1)
        self._latest: tuple[tuple[arb, arb, Analytic], arb_poly] | None = None

    def composed(self, function: Analytic, z: Model, values: arb | None = None) -> Composed:
        """The narrowest of the Taylor series, a secant and the range. `values` may hold the values
        of z more closely than its model does. Where one may have no image, nothing is finite."""
        order, own = self._order, span(z)
        is_own, values = values is None, own if values is None else values
        if len(z) <= 1:
            return Composed(arb_poly([function.image(values)]))
        centre, is_ridge = z[0].mid(), self._is_affine(z, own) and (is_own or values.contains(own))
        centre = centre if is_ridge or values.contains(centre) else values.mid()
        error = self._remainder(function, values, centre)

        about = None if is_ridge else centre
        found = self._taylor(function, z, about, error) if self._is_small(error) else None
        if found and order > 1 and (is_ridge or self._is_small(found.error)):
            return found
        least = (found.error if found else error).rad()
        image = function.image(values)
        rough = Composed(arb_poly([image]), spread(image.rad()))
        if order == 1 or not least * 16 < image.rad():
            rough = _narrower(rough, _secant(function, z, values))
        if not least < rough.model[0].rad():
            return rough
        return _narrower(rough, found or self._taylor(function, z, about, error))

    def _taylor(self, function: Analytic, z: Model, centre: arb | None, error: arb) -> Composed:
        """With no centre, about the ball z[0]: the remainder holds for every point of that, too."""
        space = self._space
        if centre is None:
            model = space.ridge(self._series(function, z[0]), space.slopes(z))
            return Composed(model + error, error, True)
        model, dropped = space.substituted(self._series(function, centre), z - centre, self._order)
        return Composed(model + error, error + dropped, True)

    def ridge(self, function: Analytic, z: Model) -> tuple[Ridge, arb] | None:
        """For an affine z on which the series does well: it, with its remainder, and that alone."""
        error = self._remainder(function, values := span(z), z[0].mid())
        if not (self._is_affine(z, values) and self._is_small(error)):
            return None
        return (self._series(function, z[0]) + error, self._space.slopes(z)), error

    def _is_small(self, error: arb) -> bool:
        return bool(error.rad() < self._small)

    def _is_affine(self, z: Model, values: arb) -> bool:
        return len(z) <= 1 + self._space.dimension and bool(z[0].rad() * 2**20 < values.rad())

    def _remainder(self, function: Analytic, values: arb, centre: arb) -> arb:
        """Lagrange's, for a centre among the values."""
        terms = self._order + 1
        return spread(function.coefficient(values, terms) * (values - centre).abs_upper() ** terms)

    def _series(self, function: Analytic, centre: arb) -> arb_poly:
        # The units of a finite difference follow each other and share their bias.
        key = (centre.mid(), centre.rad(), function)
        if self._latest is None or self._latest[0] != key:
            self._latest = key, function.series(centre, self._order + 1)
        return self._latest[1]


def _narrower(a: Composed, b: Composed) -> Composed:
    return b if span(b.model).is_finite() and b.model[0].rad() < a.model[0].rad() else a


def _secant(function: Analytic, z: Model, values: arb) -> Composed:
    """Whatever the slope, g(z) - slope * z is within |g''| h^2 / 8 of its broken line."""
    low, step = values.lower(), (values.upper() - values.lower()) / _PIECES
    knots = [low + step * k for k in range(_PIECES + 1)]
    heights = list(map(function.image, knots))
    slope = ((heights[-1] - heights[0]).mid() / (step * _PIECES).mid()).mid()
    gap = heights[0] - slope * low
    for knot, height in zip(knots, heights):
        gap = gap.union(height - slope * knot)
    gap += spread(function.coefficient(values, 2) * step * step / 4)
    return Composed(z * slope + gap, spread(gap.rad()))
