"""Networks of maxima and minima: two-level lattices, and dynamic programs."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, permutations
from random import Random
from typing import Any

from benchmarks.harness import Row, measure, require
from verify import Box, Network, equal, inputs, max_error, min_error, minimum, prove, relu
from verify.kernel.certificate import write_certificate


def _largest(values: list[Any]) -> Any:
    """Three ReLUs to a comparison, as in a network of plain layers."""
    while len(values) > 1:
        pairs = zip(values[::2], values[1::2])
        values = [relu(a - b) + relu(b) - relu(-b) for a, b in pairs] + values[len(values) & ~1 :]
    return values[0]


def two_level_lattice(size: int, seed: int) -> Network:
    random, (x, y) = Random(seed), inputs("x y")

    def negated_form() -> Any:
        z = sum(Fraction(random.gauss(0, 1)) * each for each in (x, y, 1))
        return relu(-z) - relu(z)

    minima = [-_largest([negated_form() for _ in range(size)]) for _ in range(size)]
    return Network([x, y], [_largest(minima)])


def _extrema(size: int, seed: int) -> Callable[[], bool]:
    network, box = two_level_lattice(size, seed), Box(x=(-2, 2), y=(-2, 2))

    def work() -> bool:
        verdicts = [prove(extreme(network, on=box)) for extreme in (max_error, min_error)]
        return all(v.lower == v.upper and write_certificate(v) is not None for v in verdicts)

    return work


def _shortest_path(size: int) -> Callable[[], bool]:
    names = {edge: "w{}_{}".format(*edge) for edge in combinations(range(size), 2)}
    lengths = dict(zip(names, inputs(*names.values())))
    distances = {v: lengths[0, v] for v in range(1, size)}
    for _ in range(size - 2):
        distances = {
            v: minimum(d + lengths.get((min(u, v), max(u, v)), 0) for u, d in distances.items())
            for v in distances
        }
    inner = (p for k in range(size - 1) for p in permutations(range(1, size - 1), k))
    paths = ("+".join(names[min(e), max(e)] for e in zip((0, *p), (*p, size - 1))) for p in inner)
    network = Network(list(lengths.values()), [distances[size - 1]])
    domain = Box(**dict.fromkeys(names.values(), (0, "inf")))
    statement = equal(network, f"min({', '.join(paths)})", on=domain)
    return lambda: write_certificate(verdict := prove(statement)) is not None and bool(verdict)


def rows() -> Iterator[Row]:
    for size, seed, seconds in ((32, 1, 1), (32, 2, 1), (100, 1, None)):
        timing = measure(_extrema, size, seed, repeats=3 if seconds else 1)
        require(timing.answer, "a lattice has exact extrema")
        units = sum(map(int, two_level_lattice(size, seed).widths))
        work = f"Both extrema of a max of {size} mins of {size} affine forms"
        yield Row(f"{work} ({units:,} ReLUs), seed {seed}", timing, most_seconds=seconds)
    timing = measure(_shortest_path, 7)
    require(timing.answer, "Bellman and Ford find the shortest path")
    yield Row("Bellman-Ford on 7 vertices is the least of all paths, on [0, inf)^21", timing)
