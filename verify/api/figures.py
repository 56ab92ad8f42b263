"""Figures that a claim file adds to its report. They are exact data; the report draws them."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args, overload

from gmpy2 import mpq

from verify.api.measures.quantities import Quantity, measure
from verify.api.networks.network import Network
from verify.api.notation.domains import Domain
from verify.api.notation.numbers import Number, to_real
from verify.api.statements.claims import check_arguments
from verify.kernel.display import Displayed
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.search.evaluation.tracing import Grid, trace_grid, trace_line

__all__ = ["Curve", "ErrorMap", "Plot", "error_map", "figure", "graph"]

# Under "ranges", each two points are the ends of one bar.
Style = Literal["line", "dashed", "dots", "joined dots", "ranges", "cross"]
Scales = Literal["", "x", "y", "xy"]  # the logarithmic axes
Coordinate = Number | float | None


def _coordinate(value: Coordinate) -> mpq | None:
    if isinstance(value, float):
        return mpq(value) if math.isfinite(value) else None
    return None if value is None else enclose_real(to_real(value), 10)[0]


class Curve(Displayed):
    """Points (x, y) under a label. None, NaN or an infinity leaves a gap."""

    def __init__(
        self, label: str, points: Iterable[tuple[Coordinate, Coordinate]], style: Style = "line"
    ) -> None:
        if style not in get_args(Style):
            raise InputError(f"style must be one of: {', '.join(get_args(Style))}")
        self.label, self.style = str(label), style
        self.points = [(_coordinate(x), _coordinate(y)) for x, y in points]

    def __repr__(self) -> str:
        return f"<Curve {self.label!r}, {len(self.points)} points>"


class Plot(Displayed):
    """Curves on one pair of axes, named `x` and `y`. `log` lists the logarithmic ones."""

    def __init__(
        self,
        *curves: Curve,
        x: str = "",
        y: str = "",
        log: Scales = "",
        title: str = "",
    ) -> None:
        if not curves or not all(isinstance(curve, Curve) for curve in curves):
            raise InputError("a plot needs one or more curves: Plot(Curve(label, points), ...)")
        if log not in get_args(Scales):
            raise InputError(f'log must be "x", "y" or "xy", not {quoted(log)}')
        self.curves, self.x, self.y, self.log, self.title = curves, str(x), str(y), log, str(title)

    def __repr__(self) -> str:
        return f"<Plot of {self.y or 'y'} over {self.x or 'x'}: {repr(list(self.curves))[1:-1]}>"


@dataclass(frozen=True)
class ErrorMap(Displayed):
    """Network minus target over two inputs, in colour."""

    grid: Grid
    x: str
    y: str
    title: str = ""
    witness: tuple[mpq, ...] | None = None

    def __repr__(self) -> str:
        return f"<ErrorMap over {self.x} and {self.y}, {len(self.grid.rows)} rows>"


Panel = Plot | ErrorMap


def _problem(network: Network, target: object, on: Domain, output: int, inputs: int) -> Problem:
    quantity = measure("sup", network, target, on, output)
    if not isinstance(quantity, Quantity) or quantity.problem.network.inputs != inputs:
        raise InputError(f"this picture needs a box or polytope with {inputs} input(s)")
    return quantity.problem


def graph(
    network: Network, target: object = 0, *, on: Domain, label: str = "", output: int = 0
) -> Curve:
    """Network minus target over one input: a line, or dots if it is too fine for the picture."""
    trace = trace_line(_problem(network, target, on, output, 1), 400)
    return Curve(label, trace.points, "line" if trace.resolved else "dots")


def error_map(
    network: Network, target: object = 0, *, on: Domain, title: str = "", output: int = 0
) -> ErrorMap:
    """Network minus target over two inputs."""
    problem = _problem(network, target, on, output, 2)
    x, y = problem.region.variables
    return ErrorMap(trace_grid(problem, 96), x, y, str(title))


@dataclass(frozen=True, eq=False)
class Figure(Displayed):
    function: Callable[[], object]
    about: str

    @property
    def caption(self) -> str:
        return inspect.getdoc(self.function) or ""

    def panels(self) -> list[Panel]:
        made = self.function()
        panels: list[Any] = list(made) if isinstance(made, Iterable) else [made]
        if not 1 <= len(panels) <= 12 or not all(isinstance(each, Panel) for each in panels):
            raise InputError(f"expected 1 to 12 of Plot(...) and error_map(...): {quoted(made)}")
        return panels


@overload
def figure(function: Callable[[], object], /) -> Figure: ...
@overload
def figure(*, about: str = "") -> Callable[[Callable[[], object]], Figure]: ...
def figure(function: Callable[[], object] | None = None, /, *, about: str = "") -> object:
    """Mark a function that returns, or yields, the panels of a figure. Its docstring is the
    caption. Reports show it with the family that it is `about`; by default, its own file."""

    def declare(function: Callable[[], object]) -> Figure:
        if not hasattr(function, "__name__"):
            raise InputError("give a figure's caption as the docstring, and about= by name")
        with located(function.__name__):
            check_arguments(function, [])
        return Figure(function, about)

    return declare if function is None else declare(function)
