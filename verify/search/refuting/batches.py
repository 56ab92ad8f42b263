"""Part of a graph at many points at once, in rounded numbers: leads, never evidence."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast

import gmpy2
import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from verify.kernel.balls import enclose_call, enclose_constant, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import Graph
from verify.kernel.nodes import CONSTANT, Apply, Constant, Form, Product, Relu, Step, forms_of
from verify.search.sampling import RationalPoint

Array = NDArray[Any]
DOUBLE = 53  # bits
_MPFR: Any = gmpy2  # its stubs leave rounded numbers out, for the kernel's sake
_LARGEST_EXPONENT = 2**17  # the sine of a larger number takes too long
_Sum = tuple[Array, Array]  # rows and weights


class Batches:
    """Values are arrays with a row for each node and a column for each point. They hold floats, or
    MPFR numbers if there are more `bits`. Compute with them inside `with rounding()`."""

    def __init__(self, graph: Graph, roots: Sequence[Form], bits: int) -> None:
        self.graph, self.bits = graph, bits
        self._dtype = float if bits == DOUBLE else object
        self._inputs = len(graph.inputs)
        cone = graph.cone([*range(self._inputs + 1), *(index for root in roots for index in root)])
        self._rows = {index: row for row, index in enumerate(cone)}
        self._nodes = [graph.nodes[index] for index in cone]
        self.units = [index for index in cone if type(graph.nodes[index]) in (Relu, Step)]
        with self.rounding():
            self._zero, self._one = self.numbers([0, 1])
            self._steps = [self._compiled(index) for index in cone[self._inputs + 1 :]]
            self._roots = list(map(self._sum, roots))
        self.work = len(cone) + sum(len(form) for n in self._nodes for form in forms_of(n))
        self.work += sum(map(len, roots))

    @contextmanager
    def rounding(self) -> Iterator[None]:
        exponents = {"emax": _LARGEST_EXPONENT, "emin": -_LARGEST_EXPONENT}
        with _MPFR.context(precision=self.bits, **exponents), np.errstate(all="ignore"):
            yield

    def numbers(self, values: Sequence[Any]) -> Array:
        return np.array(list(map(_MPFR.mpfr, values)), self._dtype)

    def _sum(self, form: Form) -> _Sum:
        form = form or {CONSTANT: mpq(0)}
        return np.array([self._rows[index] for index in form]), self.numbers(list(form.values()))

    def _compiled(self, index: int) -> Callable[[Array], Any]:
        node = self.graph.nodes[index]
        if isinstance(node, Relu | Step):
            row, zero, one = self._rows[node.argument], self._zero, self._one
            at = type(zero)(_MPFR.mpfr(node.threshold)) if node.threshold else zero
            if type(node) is Step:
                test = np.greater_equal if node.sign > 0 else np.less_equal
                return lambda values: np.where(test(values[row], at), one, zero)
            if node.sign < 0:
                return lambda values: np.maximum(at - values[row], zero)
            return lambda values: np.maximum(values[row] - at if at else values[row], zero)
        if isinstance(node, Constant):
            with precision(2 * self.bits):
                (value,) = self.numbers([ends(enclose_constant(node.value))[0]])
            return lambda _: value
        sums = list(map(self._sum, forms_of(node)))
        if isinstance(node, Apply | Product):
            function = self._function(node.function) if isinstance(node, Apply) else np.multiply
            return lambda values: function(*(weights @ values[rows] for rows, weights in sums))
        ((rows, weights),) = sums
        return lambda values: weights @ values[rows]

    def _function(self, name: str) -> Callable[..., Any]:
        if name == "^":
            return np.power
        if name == "sigmoid":
            exp = self._function("exp")
            return lambda z: 1 / (1 + exp(-z))
        if name in FUNCTIONS:
            if self.bits == DOUBLE and hasattr(np, FUNCTIONS[name].numpy or name):
                return cast("Callable[..., Any]", getattr(np, FUNCTIONS[name].numpy or name))
            if hasattr(_MPFR, name):
                return cast("Callable[..., Any]", np.frompyfunc(getattr(_MPFR, name), 1, 1))

        def by_table(*args: Any) -> Any:
            try:
                with precision(2 * self.bits):
                    return _MPFR.mpfr(ends(enclose_call(name, list(map(mpq, args))))[0])
            except (InputError, ValueError, OverflowError):
                return _MPFR.nan()

        return lambda *args: np.frompyfunc(by_table, len(args), 1)(*args)

    def values(self, points: Sequence[RationalPoint]) -> Array:
        with self.rounding():
            values = np.empty((len(self._nodes), len(points)), self._dtype)
            values[CONSTANT] = self.numbers([1])
            for row, column in enumerate(zip(*points), 1):
                values[row] = self.numbers(column)
            for row, step in enumerate(self._steps, self._inputs + 1):
                values[row] = step(values)
        return values

    def of(self, values: Array, form: Form) -> list[mpq]:
        """A form in the nodes that the roots read, at each point; 0 where it is not finite."""
        with self.rounding():
            rows, weights = self._sum(form)
            return [mpq(v if abs(v) < math.inf else 0) for v in weights @ values[rows]]

    def scores(self, values: Array) -> Array:
        """The largest of the roots at each point; -inf where one has no finite value."""
        with self.rounding():
            roots = np.array([weights @ values[rows] for rows, weights in self._roots])
            return np.where((abs(roots) < math.inf).all(axis=0), roots.max(axis=0), -math.inf)

    @cached_property
    def _arguments(self) -> tuple[list[int], Array, list[_Sum]]:
        units: list[Any] = [self.graph.nodes[index] for index in self.units]
        smooth = (node for node in self._nodes if isinstance(node, Apply | Product))
        forms = {tuple(form.items()): form for node in smooth for form in forms_of(node)}
        return (
            [self._rows[unit.argument] for unit in units],
            self.numbers([unit.threshold for unit in units]),
            list(map(self._sum, forms.values())),
        )

    def arguments(self, values: Array) -> Array:
        """What is 0 where something happens: each of `units` at its kink or jump, in their order,
        and then what the smooth units read."""
        with self.rounding():
            rows, thresholds, sums = self._arguments
            smooth = (weights @ values[rows] for rows, weights in sums)
            return np.vstack([values[rows] - thresholds[:, None], *smooth])
