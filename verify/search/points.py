"""Hypothesis strategies for exact points, aimed at where networks go wrong."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

from gmpy2 import mpq
from hypothesis import strategies as st

from verify.kernel.formula import ONE, ZERO
from verify.kernel.network import Layer, Net
from verify.kernel.region import Part, Region
from verify.search.sampling import RationalPoint, corners, inner_span, mixture

_KINKED = {"identity", "relu", "leaky_relu"}


# Building and validating a strategy costs as much as drawing from it, and sweeps repeat them.
@cache
def _share(denominator: int) -> st.SearchStrategy[mpq]:
    return st.integers(0, denominator).map(lambda numerator: mpq(numerator, denominator))


def _dyadic(bits: int, numerator: int) -> mpq:
    return mpq(numerator % (2**bits + 1), 2**bits)


@lru_cache(maxsize=256)
def _shares(finest: int = 64) -> st.SearchStrategy[mpq]:
    """Rationals in [0, 1]: the ends, short fractions, and dyadic ones down to 2^-finest."""
    short = st.one_of([_share(denominator) for denominator in (1, 2, 4, 6, 35)])
    dyadic = st.builds(_dyadic, st.integers(1, finest), st.integers(0, 2**finest))
    return st.one_of(short, dyadic)


def _in_box(ends: Sequence[tuple[mpq, mpq]], chosen: Sequence[mpq]) -> RationalPoint:
    return tuple(low + share * (high - low) for (low, high), share in zip(ends, chosen))


def _in_hull(hull: Sequence[RationalPoint], chosen: Sequence[tuple[int, mpq]]) -> RationalPoint:
    point = hull[0]
    for corner, share in chosen:
        point = mixture([point, hull[corner]], [1 - share, share])
    return point


@lru_cache(maxsize=256)
def _plain_points(part: Part, finest: int) -> st.SearchStrategy[RationalPoint]:
    if not part.cuts:
        ends = [inner_span(span) for span in part.spans]
        return st.tuples(*[_shares(finest)] * len(ends)).map(partial(_in_box, ends))
    if not (hull := corners(part)):
        return st.nothing()
    steps = st.lists(st.tuples(st.integers(0, len(hull) - 1), _shares(finest)), max_size=len(hull))
    return steps.map(partial(_in_hull, hull))


def _sums(
    layer: Layer, values: list[mpq], rates: list[mpq]
) -> list[tuple[mpq, mpq, mpq | None]] | None:
    """Each unit's input, its rate of change, and the slope left of its kink if it has one.

    None unless the layer is rational and piecewise linear.
    """
    sums: list[tuple[mpq, mpq, mpq | None]] = []
    for row, z, (name, slope, _, _) in zip(*layer):
        if not (name in _KINKED and isinstance(z, mpq) and isinstance(slope, mpq)):
            return None
        rate = ZERO
        for column, weight in row:
            if not isinstance(weight, mpq):
                return None
            if values[column] or rates[column]:
                z, rate = z + weight * values[column], rate + weight * rates[column]
        sums.append((z, rate, None if name == "identity" else slope))
    return sums


def linear_stretch(
    net: Net, start: RationalPoint, end: RationalPoint, share: mpq, layers: int
) -> tuple[mpq, mpq]:
    """The shares of the way from start to end, around `share`, at which the first `layers` layers
    have their nearest kinks."""
    rates = [b - a for a, b in zip(start, end)]
    values = [a + share * rate for a, rate in zip(start, rates)]
    back, ahead = share, ONE - share  # how far the stretch reaches from `share`
    for layer in net.layers[:layers]:
        if (sums := _sums(layer, values, rates)) is None:
            break
        values, rates = [], []
        for z, rate, slope in sums:
            if slope is not None and rate:
                if (behind := z / rate) >= 0:
                    back = min(back, behind)
                else:
                    ahead = min(ahead, -behind)
            if slope is not None and (z or rate) < 0:
                z, rate = slope * z, slope * rate
            values.append(z)
            rates.append(rate)
    return share - back, share + ahead


def _aimed(
    net: Net, start: RationalPoint, end: RationalPoint, share: mpq, layers: int, place: mpq
) -> RationalPoint:
    low, high = linear_stretch(net, start, end, share, layers)
    share = low + place * (high - low)
    return mixture([start, end], [1 - share, share])


def points_in(region: Region, net: Net | None = None) -> st.SearchStrategy[RationalPoint]:
    """Boundary, short and dyadic points; with `net`, also its kinks and the midpoints between."""
    depth = 0 if net is None else len(net.layers)
    choices = []
    for part in region.parts:
        plain = _plain_points(part, 32 + depth)
        choices.append(plain)
        if net is not None:
            layers = st.one_of(st.just(depth), st.integers(1, depth))
            choices.append(
                st.builds(_aimed, st.just(net), plain, plain, _shares(), layers, _share(2))
            )
    return st.one_of(choices)
