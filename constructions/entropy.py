"""How far a ReLU network's output moves with its parameters: the core of its covering number.

The layer sizes are p_0, ..., p_(L+1), the inputs lie in [0, 1], and the output has no bias.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, repeat
from math import prod
from random import Random
from typing import Any

from constructions._results import lectures
from constructions._sources import OURS, RECALLED
from verify import (
    Box,
    Network,
    Number,
    Statement,
    claim,
    construction,
    exact,
    for_all,
    layer,
    sup_error,
    uncheckable,
)

SIZES = ((1, 1, 1), (2, 3, 1), (2, 3, 3, 1), (1, 4, 2, 5, 1))


def sensitivity(sizes: Sequence[Any], bound: Any = 1) -> Any:
    """The output's Lipschitz constant in the parameters, in the max norm, if none exceeds `bound`.

    Layer by layer, `size` bounds the units' values and `shift` their rate of change.
    """
    size, shift = 1, 0
    for p in sizes[:-2]:
        size, shift = bound * (p * size + 1), p * (bound * shift + size) + 1
    return sizes[-2] * (bound * shift + size)


def stated_sensitivity(sizes: Sequence[Any]) -> Any:
    """(L + 1) V"""
    return (len(sizes) - 1) * prod(p + 1 for p in sizes)


def filled(sizes: Sequence[int], parameters: Iterator[Number]) -> Network:
    """The fully connected network that takes its parameters from a stream."""

    def take(count: int) -> list[Number]:
        return [next(parameters) for _ in range(count)]

    hidden = [layer([take(m) for _ in range(n)], take(n)) for m, n in pairwise(sizes[:-1])]
    return Network.from_layers([*hidden, layer([take(sizes[-2])], activation="identity")])


@construction
def uniform(sizes: Sequence[int] = (2, 3, 1), value: Number = 1) -> Network:
    """The network whose parameters all equal `value`; it is the most sensitive one."""
    return filled(sizes, repeat(value))


def unit_cube(d: int) -> Box:
    return Box(**{f"x{i}": (0, 1) for i in range(d)})


@claim(depth=(1, 2, 3, 4, 5), source=RECALLED, covers=lectures.ENTROPY.step)
def stated_constant(depth: int) -> Statement:
    """For all widths and each listed depth `L`, the constant of the layer-by-layer recursion is
    below `(L + 1)*V`, where `V` is the product of the `p_l + 1`.

    That constant bounds how far the output moves with parameters in [-1, 1].
    """
    sizes = (*for_all(*(f"p{index}" for index in range(depth + 1)), least=1), 1)
    statement: Statement = sensitivity(sizes) < stated_sensitivity(sizes)
    return statement.trusting("the triangle inequality, by which the recursion bounds each layer")


@claim(sizes=SIZES, source=OURS, covers=lectures.ENTROPY.step)
def sharp_constant(sizes: Sequence[int]) -> Iterator[Statement]:
    """Lowering every parameter from 1 to `1 - eta` moves the output by between `(1 - eta)^L` and 1
    times the recursion's constant times `eta`. Here `eta = 2^-40`."""
    eta = Fraction(1, 2**40)
    moved = sup_error(uniform(sizes), uniform(sizes, 1 - eta), on=unit_cube(sizes[0]))
    yield moved <= eta * sensitivity(sizes)
    yield moved >= eta * sensitivity(sizes) * (1 - eta) ** (len(sizes) - 2)
    yield exact(sensitivity(sizes), "sharp constant") < stated_sensitivity(sizes)


@claim(sizes=SIZES, seed=range(2), source=OURS, covers=lectures.ENTROPY.step)
def rounded_parameters(sizes: Sequence[int], seed: int) -> Statement:
    """Rounding seeded random parameters in [-1, 1] to multiples of `2^-20` moves the output by at
    most `2^-21` times the recursion's constant."""
    random = Random(seed)
    count = sum((m + 1) * n for m, n in pairwise(sizes))
    parameters = [Fraction(random.randint(-1000, 1000), 1000) for _ in range(count)]
    rounded = (Fraction(round(2**20 * value), 2**20) for value in parameters)
    moved = sup_error(
        filled(sizes, iter(parameters)), filled(sizes, rounded), on=unit_cube(sizes[0])
    )
    return moved <= Fraction(sensitivity(sizes), 2**21)


UNCHECKABLE = uncheckable(
    lectures.ENTROPY,
    "The order has no constant, and a cover ranges over all networks. The step that "
    "carries it, how far the output moves with the parameters, is checked.",
)
