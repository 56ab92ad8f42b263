"""Parts whose errors are proved once, and then composed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gmpy2 import mpq

from verify.api.measures.quantities import sup_error
from verify.api.networks.blueprints import Declared
from verify.api.networks.builder import Expression, as_expression, inputs, relu
from verify.api.networks.network import Network, to_network
from verify.api.networks.programs import Names, to_block
from verify.api.notation.domains import Domain, to_domain
from verify.api.notation.names import split_names
from verify.api.notation.numbers import Number, is_varying, to_real, to_whole
from verify.kernel.compose import median as lemma
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO
from verify.kernel.region import Part, Region, Span
from verify.kernel.summaries.blocks import Block
from verify.search.composition import Smoothed


def block(network: Network, formula: object, *, on: Domain, name: str = "a block") -> Network:
    """`network`, remembering that it approximates `formula` (one for each output) on a domain.

    Nothing is assumed: a proof that uses the block first proves how well it does.
    """
    if to_network(network).program is not None:
        return network  # a proof for all parameters finds the parts of a family by itself
    problem = sup_error(to_network(network), formula, on=to_domain(on)).problem
    region = problem.region
    if len(region.parts) != 1 or region.strips or not isinstance(problem.target, tuple):
        raise InputError("a block needs formulas, and a domain that is one box or polytope")
    outputs = enumerate(problem.target)
    origin = Declared(tuple(Block(name, network.net, f, region, k) for k, f in outputs))
    return Network.of(replace(network.net, origin=origin), network.names)


def median(x: Expression, y: Expression, z: Expression) -> Expression:
    """The middle one of three values, in two layers: z clamped between x and y."""
    least, most = x - relu(x - y), x + relu(y - x)
    return least + relu(z - least) - relu(z - most)


def _median_block() -> Network:
    values = inputs("a b c")
    nodes = {
        node: name for value, name in zip(values, map(Names().like, "abc")) for node in value.terms
    }
    return Network.of_program(to_block(nodes, [median(*values)])[0])


def _width(delta: Number) -> mpq:
    width = to_real(delta)
    if not (isinstance(width, mpq) and width > 0):
        raise InputError(f"delta must be a positive rational number, not {width}")
    return width


def median_smoothing(network: Network, *, cells: int, delta: Number) -> Network:
    """The median of the values at x - delta, x and x + delta, along each input in turn.

    In d inputs this takes 3^d copies and 2d more layers. With delta <= 1/(3*cells) it repairs
    whatever the network does on the `trifling_region`.
    """
    if to_network(network).inputs > lemma.MOST_INPUTS:
        raise InputError(f"median smoothing takes at most {lemma.MOST_INPUTS} inputs")
    is_family = network.program is not None or is_varying(delta, ())
    width: Any = delta if is_family else _width(delta)
    middle: Callable[..., Expression] = _median_block() if is_family else median

    def smoothed(point: Sequence[Expression], axes: int) -> list[Expression]:
        if axes == 0:
            return network.apply(point)
        moved = (
            [*point[: axes - 1], point[axes - 1] + k * as_expression(width), *point[axes:]]
            for k in (-1, 0, 1)
        )
        return [middle(*values) for values in zip(*(smoothed(each, axes - 1) for each in moved))]

    point = inputs(*(f"x{index}" for index in range(network.inputs)))
    result = Network(point, smoothed(point, len(point)))
    if is_family:
        result.names = network.names
        return result
    origin = Smoothed(network.net, to_whole(cells, "cells", 1), width)
    return Network.of(replace(result.net, origin=origin), network.names)


def trifling_region(*names: str, cells: int, delta: Number) -> Domain:
    """The points of the unit cube with a coordinate in one of those strips, ends included."""
    variables, whole, width = split_names(names), Span(ZERO, ONE), _width(delta)
    cells = to_whole(cells, "cells", 1)
    lemma.good_region(["x"], cells, width)  # for its check of the two numbers
    strips = [Span(mpq(k, cells) - width, mpq(k, cells)) for k in range(1, cells)]
    parts = (
        Part(tuple(strip if name == cut else whole for name in variables))
        for cut in variables
        for strip in strips
    )
    return Domain(Region(variables, tuple(parts)))
