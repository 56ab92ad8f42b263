"""Guesses a formula for a place that is known to many digits."""

from collections.abc import Iterator

from flint import arb, fmpz_mat
from gmpy2 import mpq

from verify.kernel.balls import ball, enclose_constant
from verify.kernel.calculus.inequalities import Inequality
from verify.kernel.formula import ONE, ZERO, Call, Real, call
from verify.kernel.nodes import CONSTANT, Apply

_SCALE, _TALLEST, _MOST_ARGUMENTS = 2**120, 2**24, 4
_HIGHEST_ROOT = 6


def _quadratic(y: arb) -> Real | None:
    """A rational, or a root of a quadratic with short coefficients."""
    if not (y.is_finite() and abs(y) < _TALLEST):
        return None
    scaled = [(power * _SCALE).mid().floor().unique_fmpz() or 0 for power in (arb(1), y, y * y)]
    rows = [[*(int(i == j) for j in range(3)), each] for i, each in enumerate(scaled)]
    c, b, a, rest = map(mpq, map(int, fmpz_mat(rows).lll().entries()[:4]))
    if max(map(abs, (a, b, c, rest))) > _TALLEST or not (a or b) or b * b < 4 * a * c:
        return None
    if not a:
        return -c / b
    root = call("sqrt", b * b - 4 * a * c)
    roots = (root * (sign / (2 * a)) + -b / (2 * a) for sign in (1, -1))
    return min(roots, key=lambda each: abs(ball(enclose_constant(each)) - y).mid())


def _guesses(y: arb) -> Iterator[Real]:
    if (found := _quadratic(y)) is not None:
        yield found
    if (found := _quadratic(y / arb.pi())) is not None:
        yield Call("pi") * found
    for k in (1, 2):
        if (found := _quadratic((k * y).exp())) not in (None, ZERO):
            yield Call("log", (found,)) * mpq(1, k)
    sign = ONE if y > 0 else -ONE
    if (found := _quadratic(abs(y).log())) is not None:
        yield call("exp", found) * sign
    for k in range(2, _HIGHEST_ROOT + 1):
        if (found := _quadratic(abs(y) ** k)) is not None:
            yield call("^", found, mpq(1, k)) * sign
    quarters = mpq(int((2 * y / arb.pi()).mid().floor().unique_fmpz() or 0), 2)
    if (found := _quadratic((y - arb.pi() * ball(quarters)).sin() ** 2)) is not None:
        yield Call("asin", (call("sqrt", found),)) + Call("pi") * quarters


def closed_form(claim: Inequality, axis: int, x: arb) -> Real | None:
    """For x itself, or through the argument of a unit that reads only that input."""
    graph, node = claim.graph, axis + 1
    forms = (graph.opened(each.args[0]) for each in graph.nodes if isinstance(each, Apply))
    lines = [(f[node], f.get(CONSTANT, ZERO)) for f in forms if f.keys() - {CONSTANT} == {node}]
    for slope, offset in list(dict.fromkeys([(ONE, ZERO), *lines]))[:_MOST_ARGUMENTS]:
        for guess in _guesses(x * ball(slope) + ball(offset)):
            return (guess - offset) * (1 / slope)
    return None
