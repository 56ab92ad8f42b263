"""A sorting network as a ReLU network, checked on all of R^4."""

from itertools import combinations

from verify import Network, Reals, claim, equal, inputs, maximum, minimum

NAMES = "a b c d"
COMPARATORS = [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)]

# The k-th smallest is the least of the maxima of k numbers.
SORTED = [
    "min({})".format(
        ", ".join(f"max({', '.join(some)})" for some in combinations(NAMES.split(), k))
    )
    for k in (1, 2, 3, 4)
]


def sorter(comparators):
    point = inputs(NAMES)
    wires = list(point)
    for i, j in comparators:
        wires[i], wires[j] = minimum(wires[i], wires[j]), maximum(wires[i], wires[j])
    return Network(point, wires)


@claim
def sorts():
    """Five comparators sort any four real numbers."""
    return equal(sorter(COMPARATORS), SORTED, on=Reals(NAMES))


@claim(left_out=range(5), expect="refuted")
def four_are_enough(left_out):
    """One of them can be left out."""
    return equal(
        sorter(COMPARATORS[:left_out] + COMPARATORS[left_out + 1 :]), SORTED, on=Reals(NAMES)
    )
