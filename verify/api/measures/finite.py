"""Finite domains: the cube {-1, 1}^d and lists of points."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gmpy2 import mpq

from verify.api.measures.computed import Computed
from verify.api.measures.grids import Grid
from verify.api.measures.quantities import AnyQuantity
from verify.api.measures.residuals import Residual, residual, to_variables
from verify.api.networks.network import Network
from verify.api.networks.sign_sums import SignSum
from verify.api.notation.numbers import to_point, to_points, to_real
from verify.api.statements.statement import Comparison, Statement
from verify.kernel.calculators.measured import FINITE, Measured
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.formula import Call, Real, Variable
from verify.kernel.ledger import Point
from verify.kernel.problem import Problem
from verify.kernel.region import Strips
from verify.kernel.verdict import Verdict
from verify.search.options import Options

_NORMS = {
    "sup": "max |{}|",
    "max": "max ({})",
    "min": "min ({})",
    "l1": "mean of |{}|",
    "l2": "root mean square of {}",
    "correlation": "mean of {}",
}
_METHODS = ("symmetry", "transform", "units")
_EXTREMA = ("sup", "max", "min")
_QUICK_TO_LIST = 20  # dimensions
_LABEL = "label of the point"  # no variable can have this name


class _Finite(ABC):
    variables: tuple[str, ...]

    @abstractmethod
    def measure(
        self, norm: str, network: object, target: object, output: int | None
    ) -> AnyQuantity:
        """What `sup_error(network, target, on=self)` and its kin return."""

    def _label(self, norm: str, given: Residual) -> str:
        if norm not in _NORMS:
            raise InputError(f"the norm {norm} has no meaning on a finite set")
        text = str(given)
        if norm == "correlation":
            if given.problem.outputs > 1:
                raise InputError("a correlation needs one output; pick it with output=")
            text = text.replace(" - ", " * ", 1) if " - " in text else f"{text} * 0"
        return f"{_NORMS[norm].format(text)} over {self}"


class _Folding(AnyQuantity):
    """An extremum on a large cube. Fixing one input at a time may leave few different networks."""

    def __init__(self, problem: Problem, listed: Computed) -> None:
        self._problem, self._listed = problem, listed

    def __repr__(self) -> str:
        return repr(self._listed)

    def _against(self, relation: str, bound: Real | None) -> Statement:
        return _FoldedOrListed(self._problem, relation, bound, self._listed)


@dataclass(eq=False, repr=False)
class _FoldedOrListed(Statement):
    problem: Problem
    relation: str
    bound: Real | None
    listed: Computed

    def decide(self, options: Options) -> Verdict:
        from verify.kernel.calculators.finite.norms import MOST_ENUMERATED_DIMENSIONS

        listed = self.listed._against(self.relation, self.bound)
        folded: Statement = Comparison(self.problem, self.relation, self.bound)
        if self.problem.network.inputs > MOST_ENUMERATED_DIMENSIONS:
            first, second = listed, folded  # only symmetry can list it, which is quick
        elif self.problem.network.depth > 1:
            first, second = folded, listed
        else:
            return listed.decide(options)
        if (early := first.decide(options)).status != "undecided":
            return early
        if (late := second.decide(options)).status != "undecided":
            return late
        return replace(early, reason="; ".join(dict.fromkeys((early.reason, late.reason))))


class Cube(_Finite):
    """Cube(3) is {-1, 1}^3 with the variables x1, x2, x3; Cube("x y z") names them.

    `method` is "symmetry", "transform" or "units". The default is the first of these that applies.
    """

    def __init__(self, variables: int | str, *, method: str | None = None) -> None:
        if method not in (None, *_METHODS):
            raise InputError(f"method: {quoted(method)} is not one of {', '.join(_METHODS)}")
        self.variables, self.method = to_variables(variables), method

    def __repr__(self) -> str:
        return f"{{-1, 1}}^{len(self.variables)}"

    @property
    def parity(self) -> Call:
        """The product of the variables, as a target."""
        return Call("*", tuple(map(Variable, self.variables)))

    def measure(
        self, norm: str, network: object, target: object, output: int | None
    ) -> AnyQuantity:
        given = residual(network, target, self.variables, output)
        names = given.problem.region.variables

        def compute(tick: Callable[[], None]) -> Measured:
            from verify.kernel.calculators.finite.norms import Task, on_cube

            task = Task(norm, given.network, given.target, names, output)
            return on_cube(task, self.method, tick)

        listed = Computed(self._label(norm, given), compute, FINITE, given, names)
        written_out = not (isinstance(network, SignSum) or isinstance(target, SignSum))
        if self.method is None and written_out and norm in _EXTREMA and len(names) > _QUICK_TO_LIST:
            corners = Grid(names, (-1, 1), Strips(mpq(-1), mpq(2), mpq(2), 1))
            problem = corners.measure(norm, network, target, output).problem
            return _Folding(problem, listed)
        return listed


class Points(_Finite):
    """Points([(0, 0), (1, 2)], "x y"): a finite list, in which a repeated point counts twice.

    The variables default to x1, x2, .... A target on it may also be a dict {point: label}.
    """

    def __init__(self, points: Iterable[Any], variables: str | None = None) -> None:
        self.points = to_points(points)
        size = len(self.points[0])
        self.variables = to_variables(size if variables is None else variables)
        if len(self.variables) != size:
            raise InputError(f"{len(self.variables)} variable(s) for {size} coordinate(s)")

    def __repr__(self) -> str:
        return f"{len(self.points)} point(s)"

    def _labels(self, target: Mapping[Any, Any]) -> list[Point]:
        with located("target"):
            labels = {to_point(point): to_real(label) for point, label in target.items()}
            if missing := [point for point in self.points if point not in labels]:
                raise InputError(f"no label for {quoted(', '.join(map(str, missing[0])))}")
        return [(labels[point],) for point in self.points]

    def measure(
        self, norm: str, network: object, target: object, output: int | None
    ) -> AnyQuantity:
        labels = self._labels(target) if isinstance(target, Mapping) else None
        given = residual(network, target if labels is None else 1, self.variables, output)
        names = given.problem.region.variables
        position = {name: index for index, name in enumerate(self.variables)}
        points = [tuple(point[position[name]] for name in names) for point in self.points]
        columns = names
        if labels is not None:
            given, columns = given._replace(target=(Variable(_LABEL),)), (*names, _LABEL)
            points = [point + label for point, label in zip(points, labels)]

        def compute(tick: Callable[[], None]) -> Measured:
            from verify.kernel.calculators.finite.norms import Task, on_points

            found = on_points(
                Task(norm, given.network, given.target, columns, output), points, tick
            )
            return found._replace(witness=found.witness and found.witness[: len(names)])

        return Computed(self._label(norm, given), compute, FINITE, given, names, points)


def correlation(
    network: Network | SignSum, target: object, *, on: Cube | Points, output: int | None = None
) -> AnyQuantity:
    """The mean of network * target over a finite domain."""
    if not isinstance(on, _Finite):
        raise InputError(f"on: expected a Cube or Points, found {quoted(on)}")
    return on.measure("correlation", network, target, output)
