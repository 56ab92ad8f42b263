"""The interpolants of parity as sums over sign vectors, so that d can be in the thousands.

Below, m = floor(d/2) and p = d mod 2. The sawtooth of w is parity(w) * hat(w.x).
"""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import comb, prod
from random import Random
from typing import Any

from verify import InputError, Network, SignSum, shallow

Signs = tuple[int, ...]


def _checked(value: int, name: str = "d", least: int = 2) -> int:
    if not (isinstance(value, int) and least <= value <= 20_000):
        raise InputError(f"{name} must be a whole number from {least} to 20000")
    return value


def sign_vectors(d: int) -> list[Signs]:
    return list(product((1, -1), repeat=d))


def random_signs(random: Random, d: int) -> Signs:
    return tuple(random.choices((1, -1), k=d))


def hat(d: int, height: Any, half_width: int = 2) -> Network:
    """(-1)^m * height at w.x = p, and 0 from `half_width` away."""
    scale = Fraction((-1) ** (d // 2) * height, half_width)
    bends = ((1, half_width), (-2, 0), (1, -half_width))
    return shallow((scale * a, [1], c - d % 2) for a, c in bends)


def average_sum(d: int) -> SignSum:
    height = Fraction(1, comb(_checked(d), d // 2))
    return SignSum(hat(d, height), d, "parity")


def ridge_sum(d: int, scale: Any = 1) -> SignSum:
    slopes = [-1, *(2 * (-1) ** (j - 1) for j in range(1, _checked(d)))]
    sign = (-1) ** d * scale
    zigzag = shallow([(sign * a, [1], d - 2 * j) for j, a in enumerate(slopes)], constant=sign)
    return SignSum(zigzag, d, {(1,) * d: 1})


def central(d: int) -> int:
    """B = C(d - 2, m - 1)"""
    return comb(_checked(d) - 2, d // 2 - 1)


def optimal_sum(d: int, scale: Any = 1) -> SignSum:
    weight = Fraction(scale, 2 * central(d)) * (-1) ** (d // 2 - 1)
    return SignSum(shallow([(weight, [1], -(d % 2))]), d, "parity")


def active_share(d: int) -> Fraction:
    """q, the share of sign vectors whose sawtooth is active at a given point."""
    return Fraction(comb(d, d // 2), 2**d)


def subsample_sum(d: int, draws: list[Signs]) -> SignSum:
    weights = {w: prod(w) * times for w, times in Counter(draws).items()}
    return SignSum(hat(d, 1 / (len(draws) * active_share(d))), d, weights)


def random_draws(d: int, k: int, seed: int) -> list[Signs]:
    random = Random(seed)
    return [random_signs(random, _checked(d)) for _ in range(_checked(k, "k", 1))]
