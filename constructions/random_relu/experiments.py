"""Measuring MinWidth: exactly for five features, and by seeded experiments.

Scaling a feature keeps the span, so features are relu(a.x - t) with whole a and rational t. That
makes every Gram matrix rational, and it makes the distribution a discrete one.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import isqrt
from random import Random
from typing import Any

from constructions._results import features
from constructions._sources import OURS
from constructions.random_relu.notation import cube, feature, squared_norm
from verify import (
    Estimate,
    Exact,
    FeatureSpan,
    Network,
    Statement,
    claim,
    construction,
    exact,
    inner_product,
    inputs,
    lattice_points,
    min_width,
    relu,
    success_probability,
)

THRESHOLDS = tuple(map(Fraction, ("-2", "-1", "-1/2", "0", "1/2")))
FIVE_FEATURES = tuple(feature([1], b) for b in THRESHOLDS)
EPS = Fraction(1, 10)


@construction
def best_fit(f: str = "x1^2") -> Network:
    """The combination of the five features that is nearest to f in mean square."""
    (x,) = inputs("x1")
    weights = FeatureSpan(FIVE_FEATURES, on=cube(1)).coefficients(f)
    return Network([x], [sum(relu(x - b) * w for b, w in zip(THRESHOLDS, weights))])


DISTANCES = {
    "x1^2": "1/2880",
    "sqrt(2)*sin(pi*x1)": "1 - 96/(7*pi^2) + 576/(7*pi^3) - 1536/(7*pi^4)",
}


@claim(f=DISTANCES, source=OURS, covers=features.MIN_WIDTH.remark)
def distance_on_the_line(f: str) -> Iterator[Statement]:
    """The squared distance from `x^2` to the span of `relu(x - b)` for b = -2, -1, -1/2, 0, 1/2 is
    1/2880. That from `sqrt(2)*sin(pi*x)` is a polynomial in `1/pi`. A network attains each."""
    domain, net, value = cube(1), best_fit(f), DISTANCES[f]
    yield FeatureSpan(FIVE_FEATURES, on=domain).squared_distance(f) == value
    error = inner_product(net, net, on=domain) - 2 * inner_product(net, f, on=domain)
    yield exact(error + inner_product(f, f, on=domain), "mean-square error") == value


@claim(source=OURS, covers=features.MIN_WIDTH.remark)
def distance_in_the_plane() -> Statement:
    """`x*y` is at the squared distance 183781/4067073 from the span of `relu(x + y)`,
    `relu(x - y)`, `relu(-x - y)` and `relu(x + 2*y - 1/2)`."""
    ridges = (((1, 1), "0"), ((1, -1), "0"), ((-1, -1), "0"), ((1, 2), "1/2"))
    span = FeatureSpan([feature(*ridge) for ridge in ridges], on=cube(2))
    return span.squared_distance("x1*x2") == "183781/4067073"


def chance(draws: int) -> Exact:
    return success_probability("x1^2", FIVE_FEATURES, draws, within=EPS, on=cube(1))


@claim(source=OURS, covers=features.MIN_WIDTH.remark)
def exact_min_width() -> Iterator[Statement]:
    """For `x^2`, `eps = 1/10` and uniform draws from five features, MinWidth is 14: the probability
    of success passes 0.9 between 13 draws and 14."""
    yield chance(14) >= "0.9"
    yield chance(13) < "0.9"


def calibration_experiment() -> Estimate[Any]:
    return min_width("x1^2", lambda random: random.choice(FIVE_FEATURES), within=EPS, on=cube(1))


@claim(expect="tested", source=OURS, covers=features.MIN_WIDTH.remark)
def measured_min_width() -> Statement:
    """For `x^2`, `eps = 1/10` and the five features, 100 seeded trials give a confidence interval
    that holds the exact MinWidth, 14."""
    return calibration_experiment().is_consistent_with(14)


@claim(source=OURS, covers=features.MIN_WIDTH.remark)
def confidence() -> Iterator[Statement]:
    """The interval from 100 trials, between the 84th and the 96th least width, covers MinWidth with
    probability at least 0.9556. And 29 successes in 29 are the fewest that give MinWidth <= r at
    confidence 0.95."""
    yield calibration_experiment().interval().confidence >= "0.9556"
    yield exact("0.9^29", "probability of 29 successes") <= "0.05"
    yield exact("0.9^28", "probability of 28 successes") > "0.05"


@claim(expect="tested", source=OURS, covers=features.MIN_WIDTH.remark)
def measured_min_width_in_the_plane() -> Statement:
    """In seeded trials, `sin(pi*(x + y)/2)` has a MinWidth of at most 60 at `eps = 1/4`, under a
    discrete version of `D_k` with `k = sqrt(2)`: the thresholds `t` of relu(alpha.x - t) are
    multiples of 1/2."""
    directions = [alpha if any(alpha) else (1, 1) for alpha in lattice_points("sqrt(2)", 2)]

    def draw(random: Random) -> str:
        alpha = random.choice(directions)
        # t = |alpha| b, and |b| <= 2 sqrt(2).
        halves = isqrt(32 * squared_norm(alpha))
        return feature(alpha, Fraction(random.randint(-halves, halves), 2))

    return min_width("sin(pi*(x1 + x2)/2)", draw, within="1/4", on=cube(2), trials=29) <= 60
