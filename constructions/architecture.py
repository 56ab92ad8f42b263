"""What the layout of a ReLU network settles: shapes, carried values and linear pieces."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import prod
from random import Random

from constructions._sources import LECTURES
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
    linear_pieces,
    relu,
    sup_error,
)


def ones(rows: int, columns: int) -> list[list[int]]:
    return [[1] * columns] * rows


@claim(source=LECTURES, covers="SHAPE", erratum="typo", corrected="matrix_shapes")
def matrix_shapes_as_stated() -> Statement:
    """With layer sizes p_0, p_1, ..., the matrix W_i has p_i rows and p_(i+1) columns.

    For p_0 = 2 and p_1 = 3, such a W_0 acts on vectors of length 3, and the input has length 2.
    """
    return Network.from_layers([layer(ones(2, 3))]).inputs == 2


@claim(sizes=((2, 3, 1), (4, 1, 5, 2)), source=LECTURES, covers="SHAPE")
def matrix_shapes(sizes: Sequence[int]) -> Iterator[Statement]:
    """Matrices W_i with p_(i+1) rows and p_i columns give a network with layer sizes p."""
    net = Network.from_layers([layer(ones(after, before)) for before, after in pairwise(sizes)])
    for found, size in zip((net.inputs, *net.widths), sizes, strict=True):
        yield found == size


@claim(m=(1, 5), d=(1, 3), source=LECTURES, covers="SHAPE")
def shallow_parameters(m: int, d: int) -> Statement:
    """A shallow network with m units and d inputs has m (d + 2) parameters."""
    hidden, output = layer(ones(m, d), [1] * m), layer(ones(1, m), activation="identity")
    return Network.from_layers([hidden, output]).nonzero_parameters == m * (d + 2)


def carrier(depth: int, signs: Sequence[int]) -> Network:
    """relu(sign * u) for each sign, handed on through `depth` layers and put together again."""
    handed_on = layer([{unit: 1} for unit in range(len(signs))])
    first, last = layer([[sign] for sign in signs]), layer([signs], activation="identity")
    return Network.from_layers([first, *[handed_on] * (depth - 1), last])


@claim(depth=(1, 2, 10), source=LECTURES, covers="SKIP")
def skip(depth: int) -> Iterator[Statement]:
    """relu(relu(u)) = relu(u), so one unit a layer carries any u >= 0. It carries no negative u,
    and two units a layer carry every u."""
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


@claim(widths=((3,), (4,), (3, 3), (3, 4, 5), (5, 4, 3, 3)), source=LECTURES, covers="PIECES")
def most_pieces_attained(widths: Sequence[int]) -> Iterator[Statement]:
    """If every layer has p_j >= 3 units, composed zigzags have exactly prod (p_j + 1) pieces.

    With no output bias, their values fill [-5, -4].
    """
    net = zigzag(widths)
    yield linear_pieces(net, on=Box(x=(0, 1))) == prod(p + 1 for p in widths)
    yield error_range(net, on=Box(x=(0, 1))) == (-5, -4)
    for found, p in zip(net.widths, widths, strict=True):
        yield found == p


@claim(widths=((1,), (2, 2), (4, 1, 3), (5, 5, 5)), seed=range(3), source=LECTURES, covers="PIECES")
def most_pieces(widths: Sequence[int], seed: int) -> Statement:
    """A network with one input and widths p_j has at most prod (p_j + 1) linear pieces, which is
    below the stated (3/2)^L prod (p_j + 1). These networks have seeded random weights."""
    random = Random(seed)

    def numbers(count: int) -> list[int]:
        return [random.randint(-9, 9) for _ in range(count)]

    sizes = list(pairwise((1, *widths)))
    hidden = [layer([numbers(before) for _ in range(p)], numbers(p)) for before, p in sizes]
    net = Network.from_layers([*hidden, layer([numbers(widths[-1])], activation="identity")])
    return linear_pieces(net, on=Reals("x")) <= prod(p + 1 for p in widths)
