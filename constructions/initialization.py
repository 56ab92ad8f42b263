"""The covariance of a shallow ReLU network with random weights: a sum of `c_i*relu(w_i*x)`."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

from constructions._results import lectures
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
    m=(1, 2, 3),
    cases=({"x": 2, "y": 3}, {"x": -1, "y": -4}, {"x": -1, "y": 2}),
    source=LECTURES,
    covers=lectures.COVARIANCE,
)
def covariance_is_kernel(m: int, x: int, y: int) -> Iterator[Statement]:
    """With independent weights, the covariance of f(x) and f(y) is the mean of
    `relu(w*x)*relu(w*y)`. If neither point is negative, that is `x*y` times the mean of
    `relu(w)^2`. Here `w` is uniform on {-1, 1/2, 2}."""
    law = list(product((-1, 1), WEIGHTS))
    found = covariance(law, m, x, y)
    yield found == kernel(law, x, y)
    if min(x, y) >= 0:
        yield found == x * y * kernel(law, 1, 1)
