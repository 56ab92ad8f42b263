"""Hypothesis strategies for exact points, aimed at where networks go wrong."""

from collections.abc import Sequence
from functools import partial

from gmpy2 import mpq
from hypothesis import strategies as st

from verify.kernel.formula import ONE, ZERO
from verify.kernel.network import Net
from verify.kernel.region import Part, Region
from verify.search.sampling import RationalPoint, corners, inner_span, mixture

_KINKED = {"identity", "relu", "leaky_relu"}


def _share(denominator: int) -> st.SearchStrategy[mpq]:
    return st.integers(0, denominator).map(lambda numerator: mpq(numerator, denominator))


def _dyadic(bits: int, numerator: int) -> mpq:
    return mpq(numerator % (2**bits + 1), 2**bits)


def shares(finest: int = 64) -> st.SearchStrategy[mpq]:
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


def _plain_points(part: Part, finest: int) -> st.SearchStrategy[RationalPoint]:
    if not part.cuts:
        ends = [inner_span(span) for span in part.spans]
        return st.tuples(*[shares(finest)] * len(ends)).map(partial(_in_box, ends))
    if not (hull := corners(part)):
        return st.nothing()
    steps = st.lists(st.tuples(st.integers(0, len(hull) - 1), shares(finest)), max_size=len(hull))
    return steps.map(partial(_in_hull, hull))


def linear_stretch(
    net: Net, start: RationalPoint, end: RationalPoint, share: mpq, layers: int
) -> tuple[mpq, mpq]:
    """The shares of the way from start to end, around `share`, at which the first `layers` layers
    have their nearest kinks."""
    rates = [b - a for a, b in zip(start, end)]
    values = [a + share * rate for a, rate in zip(start, rates)]
    low, high = ZERO, ONE
    for layer in net.layers[:layers]:
        if not all(activation.name in _KINKED for activation in layer.activations):
            break
        units = []
        for row, z, (name, slope) in zip(*layer):
            rate = ZERO
            for column, weight in row:
                z, rate = z + weight * values[column], rate + weight * rates[column]  # type: ignore[assignment]
            if not (isinstance(z, mpq) and isinstance(rate, mpq) and isinstance(slope, mpq)):
                return low, high
            if name != "identity" and rate:
                kink = share - z / rate
                low, high = (max(low, kink), high) if kink <= share else (low, min(high, kink))
            gain = slope if name != "identity" and (z, rate) < (ZERO, ZERO) else ONE
            units.append((gain * z, gain * rate))
        values, rates = map(list, zip(*units))
    return low, high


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
                st.builds(_aimed, st.just(net), plain, plain, shares(), layers, _share(2))
            )
    return st.one_of(choices)
