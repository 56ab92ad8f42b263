"""The covariance of a shallow ReLU network with random weights, f(x) = sum c_i relu(w_i x)."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

from constructions._sources import LECTURES
from verify import Exact, Statement, claim, exact

WEIGHTS = (Fraction(-1), Fraction(1, 2), Fraction(2))

# Equally likely values of (sqrt(m) c, w), for one unit.
Law = Sequence[tuple[int, Fraction]]


def relu(z: Fraction) -> Fraction:
    return max(z, Fraction(0))


def mean(values: Sequence[Fraction]) -> Fraction:
    return sum(values, Fraction(0)) / len(values)


def covariance(law: Law, m: int, x: int, y: int) -> Exact:
    """Cov(f(x), f(y)), summed over every outcome of the m independent units."""
    networks = list(product(law, repeat=m))
    at_x, at_y = (
        [sum((c * relu(w * point) for c, w in units), Fraction(0)) for units in networks]
        for point in (x, y)
    )
    scaled = mean([a * b for a, b in zip(at_x, at_y)]) - mean(at_x) * mean(at_y)
    return exact(scaled / m, "covariance")


def kernel(law: Law, x: int, y: int) -> Fraction:
    return mean([relu(w * x) * relu(w * y) for _, w in law])


@claim(
    source=LECTURES, covers="INIT", erratum="missing hypothesis", corrected="covariance_is_kernel"
)
def covariance_as_stated() -> Statement:
    """If the c_i are i.i.d. with mean 0 and variance 1/m, and the w_i are i.i.d., then
    Cov(f(x), f(y)) = E relu(w x) relu(w y).

    It also needs c to be independent of w. With m = 1, c = w a fair sign and x = y = 1, the
    variance is 1/4 and the right side 1/2.
    """
    law = [(sign, Fraction(sign)) for sign in (-1, 1)]
    return covariance(law, 1, 1, 1) == kernel(law, 1, 1)


@claim(
    m=(1, 2, 3),
    cases=({"x": 2, "y": 3}, {"x": -1, "y": -4}, {"x": -1, "y": 2}),
    source=LECTURES,
    covers="INIT",
)
def covariance_is_kernel(m: int, x: int, y: int) -> Iterator[Statement]:
    """With c independent of w, Cov(f(x), f(y)) = E relu(w x) relu(w y) at every width m. For
    x, y >= 0 that is x y E relu(w)^2. Here w is uniform on {-1, 1/2, 2}."""
    law = list(product((-1, 1), WEIGHTS))
    found = covariance(law, m, x, y)
    yield found == kernel(law, x, y)
    if min(x, y) >= 0:
        yield found == x * y * kernel(law, 1, 1)
