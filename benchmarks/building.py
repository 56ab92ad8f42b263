"""Building networks from expressions, at a size and at four times that size."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from benchmarks.harness import Row, measure
from constructions.mult import mult
from verify import Network, inputs, relu

_GROWTH = 1 / 6  # four times the size may take six times as long


def long_sum(units: int) -> Network:
    (x,) = inputs("x")
    return Network([x], [sum(relu(x - k) / (k + 1) for k in range(units))])


def running_sum(layers: int) -> Network:
    """Every layer adds to the output, as in the sawtooth series."""
    (x,) = inputs("x")
    tooth = total = x
    for k in range(1, layers + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        total = total - tooth / k
    return Network([x], [total])


def residual_stream(layers: int) -> Network:
    """Every layer reads the sum of all before it."""
    (x,) = inputs("x")
    stream = x
    for k in range(1, layers + 1):
        stream = stream + relu(stream - k) / k
    return Network([x], [stream])


def nested(uses: int) -> Network:
    (x,), times = inputs("x"), mult(40)
    value = x
    for _ in range(uses):
        value = times(value, x)
    return Network([x], [value])


def _building(build: Callable[[int], Network], size: int) -> Callable[[], int]:
    return lambda: int(build(size).units)


def rows() -> Iterator[Row]:
    for build, size, work in (
        (long_sum, 5000, "a sum of {:,} ReLUs"),
        (running_sum, 1000, "a running sum over {:,} layers"),
        (residual_stream, 250, "a residual stream of {:,} layers"),
        (nested, 50, "{:,} uses of Mult_40 in a row"),
    ):
        usual, fourfold = (measure(_building, build, n) for n in (size, 4 * size))
        yield Row(f"Build {work.format(4 * size)}", fourfold, "a quarter of it", usual, _GROWTH)
