"""What the claims on the R-norm share: domains and seeded networks."""

from fractions import Fraction
from random import Random
from typing import Any

from verify import Box, Reals, Statement

Unit = tuple[Any, list[Any], Any]  # (a, b, c) for a * relu(b.x + c)
Statements = list[Statement]

INTERVAL, LINE = Box(x=(-1, 1)), Reals("x")
SEEDS = range(4)


def nonzero(random: Random, most: int = 9) -> int:
    return random.choice((-1, 1)) * random.randint(1, most)


def random_units(seed: int, d: int, width: int) -> list[Unit]:
    random = Random(seed)
    return [
        (
            Fraction(nonzero(random), 4),
            [nonzero(random, 4) for _ in range(d)],
            Fraction(random.randint(-12, 12), 3),
        )
        for _ in range(width)
    ]
