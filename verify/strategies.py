"""Hypothesis strategies for your own tests. Every number that they draw is exact."""

from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from verify.api import Box, Claim, Domain, Network, layer
from verify.search.points import points_in


def points(
    domain: Domain, network: Network | None = None
) -> st.SearchStrategy[tuple[Fraction, ...]]:
    """Points of `domain`: on its boundary, short, dyadic, and at and between `network`'s kinks.

    If the network names the domain's variables, the coordinates come in the network's order.
    """
    if network is not None and set(network.names) == set(domain.variables):
        domain = domain.ordered(network.names)
    drawn = points_in(domain.region, None if network is None else network.net)
    return drawn.filter(domain.region.contains).map(
        lambda point: tuple(Fraction(int(x.numerator), int(x.denominator)) for x in point)
    )


def parameters(claim: Claim) -> st.SearchStrategy[dict[str, Any]]:
    """The parameter values that `claim` sweeps."""
    return st.sampled_from(claim.instances())


def rationals(limit: int = 4) -> st.SearchStrategy[Fraction]:
    """Short fractions from -limit to limit, so that ties and zeros are common."""
    return st.builds(Fraction, st.integers(-limit, limit), st.sampled_from((1, 1, 2, 3, 4)))


@st.composite
def boxes(draw: st.DrawFn, *names: str) -> Domain:
    """Bounded boxes over `names`, some of them degenerate."""
    return Box(**{name: sorted(draw(st.tuples(rationals(), rationals()))) for name in names})


@st.composite
def networks(
    draw: st.DrawFn,
    inputs: int = 1,
    outputs: int = 1,
    *,
    max_depth: int = 3,
    max_width: int = 3,
    activations: tuple[str, ...] = ("relu",),
) -> Network:
    """Small networks, often with dead, constant and duplicate units."""

    def row(size: int) -> st.SearchStrategy[list[Fraction]]:
        return st.lists(rationals(), min_size=size, max_size=size)

    widths = draw(st.lists(st.integers(1, max_width), min_size=1, max_size=max_depth))
    names = [*(draw(st.sampled_from(activations)) for _ in widths), "identity"]
    return Network.from_layers(
        layer(
            [draw(row(columns)) for _ in range(units)],
            draw(row(units)),
            [name] * units,
            slope="1/4",
        )
        for columns, units, name in zip([inputs, *widths], [*widths, outputs], names)
    )
