"""Domains with too many cells to list: a box without evenly spaced strips."""

from dataclasses import replace
from typing import NamedTuple, NoReturn

from gmpy2 import mpq

from verify.api.measures.quantities import Quantity, measure
from verify.api.networks.network import to_network
from verify.api.notation.domains import Box, Domain
from verify.api.notation.names import split_names
from verify.api.notation.numbers import Number, to_formula, to_real, to_whole
from verify.kernel.compose import median
from verify.kernel.errors import InputError
from verify.kernel.formula import Formula, variables_of
from verify.kernel.region import Strips


class Grid:
    """The points of a cube with no coordinate in one of the `strips`."""

    gaps: "Gaps"

    def __init__(self, names: tuple[str, ...], ends: tuple[int, int], strips: Strips) -> None:
        self.variables, self._cube = names, Box(**dict.fromkeys(split_names(names), ends))
        self._region = replace(self._cube.region, strips=(strips,) * len(names))

    def __repr__(self) -> str:
        return str(self._region)

    def measure(self, norm: str, network: object, target: object, output: int | None) -> Quantity:
        problem = measure(norm, to_network(network), target, self._cube, output).problem
        if not problem.is_extremum:
            raise InputError(f"on more than {median.MOST_CELLS} cells, only extrema are measured")
        region = replace(problem.region, strips=self._region.strips)
        return Quantity(replace(problem, region=region))


class Gaps(NamedTuple):
    cells: Formula
    width: Formula


class Cells(Domain):
    gaps: Gaps


class AnyGrid:
    """With parameters for the strips."""

    def __init__(self, variables: tuple[str, ...], gaps: Gaps) -> None:
        self.variables, self.gaps = variables, gaps

    def measure(self, norm: str, network: object, target: object, output: int | None) -> NoReturn:
        raise InputError("a good_region with parameters serves only as the domain of any_network")


def good_region(*names: str, cells: int, delta: Number) -> Cells | Grid | AnyGrid:
    """The unit cube without the open strips (k/cells - delta, k/cells), 0 < k < cells."""
    gaps = Gaps(to_formula(cells, (), varying=True), to_formula(delta, (), varying=True))
    if any(map(variables_of, gaps)):
        return AnyGrid(split_names(names), gaps)
    variables, cells, width = split_names(names), to_whole(cells, "cells", 1), to_real(delta)
    if not (isinstance(width, mpq) and width > 0):
        raise InputError(f"delta must be a positive rational number, not {width}")
    if width * cells >= 1 or cells ** len(variables) <= median.MOST_CELLS:
        region: Cells | Grid = Cells(median.good_region(variables, cells, width))
    else:
        period = mpq(1, cells)
        region = Grid(variables, (0, 1), Strips(period - width, width, period, cells - 1))
    region.gaps = gaps
    return region
