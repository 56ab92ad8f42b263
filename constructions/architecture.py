"""What the layout of a ReLU network settles: shapes, carried values and linear pieces."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import prod
from random import Random

from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from verify import (
    Box,
    Network,
    Reals,
    Statement,
    claim,
    construction,
    equal,
    error_range,
    inputs,
    layer,
    least_norm_spline,
    linear_pieces,
    relu,
    sup_error,
)


def ones(rows: int, columns: int) -> list[list[int]]:
    return [[1] * columns] * rows


@claim(erratum="typo", corrected="matrix_shapes", source=LECTURES, covers=lectures.SHAPES)
def matrix_shapes_as_stated() -> Statement:
    """With layer sizes `p_0`, `p_1`, ..., the matrix `W_i` has `p_i` rows and p_(i+1) columns, and
    `W_0` is applied to the input from the left.

    For `p_0 = 2` and `p_1 = 3`, such a `W_0` acts on vectors of length 3, and the input has length
    2.
    """
    return Network.from_layers([layer(ones(2, 3))]).inputs == 2


@claim(sizes=((2, 3, 1), (4, 1, 5, 2)), source=OURS, covers=lectures.SHAPES)
def matrix_shapes(sizes: Sequence[int]) -> Iterator[Statement]:
    """Matrices `W_i` with p_(i+1) rows and `p_i` columns give a network with the listed layer
    sizes."""
    net = Network.from_layers([layer(ones(after, before)) for before, after in pairwise(sizes)])
    for found, size in zip((net.inputs, *net.widths), sizes, strict=True):
        yield found == size


@claim(m=(1, 5), d=(1, 3), source=LECTURES, covers=lectures.SHAPES)
def shallow_parameters(m: int, d: int) -> Statement:
    """A shallow network with `m` units and `d` inputs has `m*(d + 2)` parameters."""
    hidden, output = layer(ones(m, d), [1] * m), layer(ones(1, m), activation="identity")
    return Network.from_layers([hidden, output]).nonzero_parameters == m * (d + 2)


def carrier(depth: int, signs: Sequence[int]) -> Network:
    """relu(sign * u) for each sign, handed on through `depth` layers and put together again."""
    handed_on = layer([{unit: 1} for unit in range(len(signs))])
    first, last = layer([[sign] for sign in signs]), layer([signs], activation="identity")
    return Network.from_layers([first, *[handed_on] * (depth - 1), last])


@claim(depth=(1, 2, 10), source=LECTURES, covers=lectures.SKIP)
def skip(depth: int) -> Iterator[Statement]:
    """One ReLU a layer carries any `u >= 0` unchanged. It carries no negative `u`, and two units a
    layer carry every `u`."""
    one = carrier(depth, [1])
    yield equal(one, "relu(u)", on=Reals("u"))
    yield equal(one, "u", on=Box(u=(0, "inf")))
    yield sup_error(one, "u", on=Box(u=(-1, 0))) == 1
    yield equal(carrier(depth, [1, -1]), "u", on=Reals("u"))


@construction
def zigzag(widths: Sequence[int] = (3, 4, 5)) -> Network:
    """A layer of p >= 3 units maps p + 1 intervals of [0, 1] each onto [0, 1]."""
    (x,) = inputs("x")
    y = x
    for p in widths:
        n = 2 * p + 1
        ramps = {j: y - Fraction(2 * j - 1, n) for j in range(1, p + 1)}
        y = 5 - relu(ramps.pop(1)) * Fraction(3 * n, 2) - relu(-ramps.pop(3)) * n
        y += sum(relu(ramp) * (n * (-1) ** j) for j, ramp in ramps.items())
    return Network([x], [y - 5])


@claim(
    widths=((3,), (4,), (3, 3), (3, 4, 5), (5, 4, 3, 3)), source=OURS, covers=lectures.PIECES.remark
)
def most_pieces_attained(widths: Sequence[int]) -> Iterator[Statement]:
    """With these widths `p_j`, composed zigzags have as many pieces as the product of the
    `p_j + 1`.

    With no output bias, their values fill [-5, -4].
    """
    net = zigzag(widths)
    yield linear_pieces(net, on=Box(x=(0, 1))) == prod(p + 1 for p in widths)
    yield error_range(net, on=Box(x=(0, 1))) == (-5, -4)
    for found, p in zip(net.widths, widths, strict=True):
        yield found == p


@claim(
    widths=((1,), (2, 2), (4, 1, 3), (5, 5, 5)), seed=range(3), source=OURS, covers=lectures.PIECES
)
def most_pieces(widths: Sequence[int], seed: int) -> Statement:
    """These networks, with one input, widths `p_j` and seeded random weights, have no more linear
    pieces than the product of the `p_j + 1`.

    That is the lectures' bound without its factor `(3/2)^L`.
    """
    random = Random(seed)

    def numbers(count: int) -> list[int]:
        return [random.randint(-9, 9) for _ in range(count)]

    sizes = list(pairwise((1, *widths)))
    hidden = [layer([numbers(before) for _ in range(p)], numbers(p)) for before, p in sizes]
    net = Network.from_layers([*hidden, layer([numbers(widths[-1])], activation="identity")])
    return linear_pieces(net, on=Reals("x")) <= prod(p + 1 for p in widths)


@claim(m=(1, 2, 5, 20), source=OURS, covers=lectures.PIECES)
def zero_crossings(m: int) -> Iterator[Statement]:
    """A zigzag with `m` pieces, each of which crosses zero, has `2*m - floor(m/2)` pieces after an
    outer ReLU.

    Each crossing adds a piece, and each inner vertex below zero removes one.
    """
    (x,), span = inputs("x"), Box(x=(0, m))
    inner = least_norm_spline((j, (-1) ** j) for j in range(m + 1))
    yield linear_pieces(inner, on=span) == m
    yield linear_pieces(Network([x], [relu(inner(x))]), on=span) == 2 * m - m // 2
