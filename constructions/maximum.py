"""The maximum of many numbers, and how many hidden layers it takes."""

from collections.abc import Iterator, Sequence

from constructions._calculus import numbered, require_whole
from constructions._results import lectures
from constructions._sources import LECTURES
from verify import (
    Expression,
    Network,
    Reals,
    Statement,
    claim,
    construction,
    equal,
    inputs,
    maximum,
    uncheckable,
)

SIMPLEX = (
    "Bakaev, Brunck, Hertrich, Stade and Yehudayoff, "
    '"Better neural network expressivity: subdividing the simplex"'
)


def _is_maximum(network: Network, *constants: str) -> Statement:
    """At every real point, the network is the largest of its inputs and the `constants`."""
    target = f"max({', '.join([*constants, *network.names])})"
    return equal(network, target, on=Reals(*network.names))


@construction
def tree(k: int = 2) -> Network:
    """max(0, x_1, ..., x_(2^k)) by a tournament of max(a, b) = b + relu(a - b)."""
    require_whole(0, k=k)
    x = inputs(*numbered(2**k))
    return Network(x, [maximum(*x, 0)])


def _largest_of_five(x: Sequence[Expression | int]) -> Expression:
    """Twice the maximum is a signed sum of nine maxima of two one-layer functions each."""
    left, right = (0, 1), (2, 3)
    a, b, c = x[0] + x[1], x[2] + x[3], 2 * x[4]
    duel = {(i, j): maximum(x[i], x[j]) for i in left for j in right}
    added = [
        *(maximum(maximum(c, a), duel[i, 2] + duel[i, 3]) for i in left),
        *(maximum(maximum(c, b), duel[0, j] + duel[1, j]) for j in right),
        maximum(c, maximum(a, b)),
    ]
    taken = [maximum(maximum(c, x[i] + x[j]), maximum(a, b)) for i, j in duel]
    return (sum(added[1:], added[0]) - sum(taken)) / 2


@construction
def five() -> Network:
    """max(x_1, ..., x_5) with two hidden layers, one fewer than a tournament needs."""
    x = inputs(*numbered(5))
    return Network(x, [_largest_of_five(x)])


def _quarters(x: Sequence[Expression]) -> list[Expression]:
    size = len(x) // 4
    return [maximum(x[start : start + size]) for start in range(0, len(x), size)]


@construction
def shortcut(k: int = 2) -> Network:
    """max(0, x_1, ..., x_(2^k)) with k >= 2 layers: k - 2 of tournament, then `five`."""
    require_whole(2, k=k)
    x = inputs(*numbered(2**k))
    return Network(x, [five()(*_quarters(x), 0)])


@claim(k=range(5), source=LECTURES, covers=lectures.MAXIMUM)
def tournament(k: int) -> Iterator[Statement]:
    """`k + 1` hidden layers compute the largest of 0 and `2^k` numbers, at every real point."""
    yield _is_maximum(tree(k), "0")
    yield tree(k).depth == k + 1


@claim(source=SIMPLEX, covers=lectures.MAXIMUM.step)
def five_in_two_layers() -> Iterator[Statement]:
    """Two hidden layers, of 21 and 11 units, compute the maximum of five numbers on all of R^5."""
    network = five()
    yield _is_maximum(network)
    yield network.depth == 2
    yield network.widths[0] == 21
    yield network.widths[1] == 11


@claim(
    k=(2, 3, 4, 5),
    expect="refuted",
    corrected="one_layer_fewer",
    source=LECTURES,
    covers=lectures.MAXIMUM,
)
def conjecture(k: int) -> Statement:
    """Conjecture: no ReLU network with fewer than `k + 1` hidden layers computes the largest of 0
    and `2^k` numbers.

    The lectures pose this as an open problem, so it is no erratum. The counterexample is after
    Bakaev et al., and `one_layer_fewer` proves that it computes that function.
    """
    deep_enough: Statement = shortcut(k).depth >= k + 1
    return deep_enough.trusting("that this network computes the maximum, by one_layer_fewer")


@claim(k=(2, 3, 4, 5), source=SIMPLEX, covers=lectures.MAXIMUM)
def one_layer_fewer(k: int) -> Iterator[Statement]:
    """For each listed `k >= 2`, `k` hidden layers compute the largest of 0 and `2^k` numbers. For
    `k > 2` this is proved in pieces, as a maximum of maxima.

    That is so at every real point. The network is proved equal to a composition of two parts: the
    first gives the maxima of four quarters of the inputs, and the second the largest of 0 and four
    numbers.
    """
    names = numbered(2**k)
    x, size = inputs(*names), 2 ** (k - 2)
    quarters = [f"max({', '.join(names[i : i + size] * 2)})" for i in range(0, 2**k, size)]
    yield equal(Network(x, _quarters(x)), quarters, on=Reals(*names))
    yield _is_maximum(shortcut(2), "0")
    yield equal(shortcut(k), Network(x, [shortcut(2)(*_quarters(x))]), on=Reals(*names))
    yield shortcut(k).depth == k


UNCHECKABLE = [
    uncheckable(
        lectures.MAXIMUM,
        "That the conjecture holds for `k = 1` is a lower bound on every network, of any width.",
    ),
]
