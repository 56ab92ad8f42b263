"""The sawtooth: `k` layers of two units make `2^k` linear pieces."""

from collections.abc import Iterator
from fractions import Fraction

from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from verify import (
    Box,
    Network,
    Repeated,
    Statement,
    Whole,
    all_of,
    claim,
    construction,
    equal,
    error_range,
    l2_error,
    linear_pieces,
    lipschitz,
    theorem,
)

UNIT = Box(x=(0, 1))
SAWTOOTH = Repeated(
    first=[([[2], [4]], [0, -2])],
    block=[([[2, -2], [4, -4]], [0, -2])],
    over="j = 2..k",
    last=[([[1, -1]], None, "identity")],
    state="p q",
)


@construction
def sawtooth(k: int) -> Network:
    """T(x) = relu(2x) - relu(4x - 2), composed k times."""
    return SAWTOOTH(k)


@claim(source=LECTURES, covers=lectures.SAWTOOTH)
def tooth() -> Statement:
    """One tooth is `min(2*x, 2 - 2*x)` on [0, 1]."""
    return equal(sawtooth(1), "min(2*x, 2 - 2*x)", on=UNIT)


@theorem(k=(1, 2, 8, 60), source=OURS, covers=lectures.SAWTOOTH)
def size() -> Statement:
    """The `k`-fold composite has `k` layers of width 2, and parameters of size at most 4."""
    return all_of([SAWTOOTH.depth == "k", SAWTOOTH.width == 2, SAWTOOTH.largest_parameter <= 4])


@theorem(k=(1, 2, 8, 60), source=LECTURES, covers=lectures.SAWTOOTH)
def values() -> Statement:
    """The `k`-fold composite maps [0, 1] into [0, 1]."""
    return error_range(SAWTOOTH, on=UNIT).within(0, 1)


@claim(k=range(1, 6), source=OURS, covers=lectures.SAWTOOTH)
def nodes(k: int) -> Statement:
    """At `j/2^k`, the `k`-fold composite is 0 for even `j` and 1 for odd `j`."""
    network = sawtooth(k)
    return all_of(network(Fraction(j, 2**k)) == j % 2 for j in range(2**k + 1))


@theorem(k=Whole(1), source=OURS, covers=lectures.SAWTOOTH)
def pieces(k: int) -> Statement:
    """The `k`-fold composite has `2^k` linear pieces."""
    counted: Statement = linear_pieces(sawtooth(k), on=UNIT) == 2**k
    return counted


@theorem(k=Whole(1), source=OURS, covers=lectures.SAWTOOTH.remark)
def norms(k: int) -> Iterator[Statement]:
    """The Lipschitz constant of the `k`-fold composite is `2^k`, while its L2 norm stays
    `1/sqrt(3)`."""
    yield lipschitz(sawtooth(k), on=UNIT) == 2**k
    yield l2_error(sawtooth(k), on=UNIT) == "1/sqrt(3)"
