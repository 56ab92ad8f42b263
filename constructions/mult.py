"""Mult_m: the product of two numbers in [0, 1], by a ReLU network with bounded parameters."""

from fractions import Fraction

from verify import (
    Box,
    Network,
    construction,
    layer,
    pad,
)

SOURCE = (
    "Schmidt-Hieber, Nonparametric regression using deep neural networks with ReLU activation "
    "function, and the lectures Statistical theory for deep neural networks"
)
SQUARE = Box(x=(0, 1), y=(0, 1))
HALF, QUARTER = Fraction(1, 2), Fraction(1, 4)


@construction
def mult(m: int) -> Network:
    """xy = G(a) - G(b) + b - 1/4, with G(u) = u(1 - u), a = (x - y + 1)/2 and b = (x + y)/2.

    Each G is a parabola network on three units (p, q, h); the last two layers clip to [0, 1].
    """
    first = layer(
        [
            [QUARTER, -QUARTER],
            [HALF, -HALF],
            [HALF, HALF],
            [QUARTER, QUARTER],
            [HALF, HALF],
            [0, 0],
        ],
        [QUARTER, 0, 0, 0, -HALF, QUARTER],
    )
    triple = [[HALF, -HALF, 0], [1, -1, 0], [1, -1, 1]]
    pair = [[*row, 0, 0, 0] for row in triple] + [[0, 0, 0, *row] for row in triple]
    teeth = [layer(pair, [0, -Fraction(2, 4**k), 0] * 2) for k in range(2, m + 2)]
    sums = layer([pair[2], pair[5]])
    clip = [layer([[-1, 1]], [1]), layer([[-1]], [1])]
    output = layer([[1]], activation="identity")
    return pad(Network.from_layers([first, *teeth, sums, *clip, output]), width=6)
