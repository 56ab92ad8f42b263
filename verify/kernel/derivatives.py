"""Partial derivatives, as further forms of the same graph."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.formula import ONE
from verify.kernel.functions import FUNCTIONS, INFINITY
from verify.kernel.graph import Graph, table_formula
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Apply,
    Form,
    Linear,
    Product,
    Relu,
    argument_of,
    combined,
    difference,
    may_jump,
    ratio,
    scaled,
)


class Derivatives:
    """Along the input numbered `axis`, from 0, or along whatever direction `seeds` gives.

    They hold away from kinks and jumps. Whether they are all of the derivative, with no impulse at
    a jump, is for `smoothness` to say.
    """

    def __init__(
        self, graph: Graph, axis: int = 0, seeds: Mapping[int, Form] | None = None
    ) -> None:
        self._graph = graph
        self._known: dict[int, Form] = {
            CONSTANT: {},
            **({axis + 1: UNIT} if seeds is None else seeds),
        }

    def assume(self, index: int, derivative: Form) -> None:
        """For a node that has no operands, and yet moves."""
        self._known[index] = derivative

    def of(self, form: Form) -> Form:
        for index in self._graph.cone(form, self._known):
            if index not in self._known:
                self._known[index] = self._of_node(index)
        return self._chained(form)

    def _chained(self, form: Form) -> Form:
        return combined((c, self._known[index]) for index, c in form.items())

    def _of_node(self, index: int) -> Form:
        graph, times = self._graph, self._graph.product
        if not any(self._known[operand] for operand in graph.operands[index]):
            return {}
        match node := graph.nodes[index]:
            case Linear():
                return graph.shortened(self._chained(node.form))
            case Relu():
                return times(graph.step(argument_of(node)), self._chained(argument_of(node)))
            case Product(_, a, b):
                return graph.apply("+", [times(a, self._chained(b)), times(b, self._chained(a))])
            case Apply(_, "^", (base, exponent)):
                lowered = graph.power(base, difference(exponent, UNIT))
                total = times(times(exponent, lowered), self._chained(base))
                if not (growth := self._chained(exponent)):
                    return total
                rate = times({index: ONE}, graph.apply("log", [base]))
                return graph.apply("+", [total, times(rate, growth)])
            case Apply(_, name, (z,)) if name in FUNCTIONS:
                formula = table_formula(FUNCTIONS[name].derivative)
                return times(graph.formula(formula, {"z": z, "y": {index: ONE}}), self._chained(z))
        return {}


class _Kinked(NamedTuple):
    """A product of `factors` values that are each linear on both sides of one kink, and 0 at it."""

    argument: int
    threshold: mpq
    factors: int


def smoothness(graph: Graph, forms: Iterable[Form]) -> float:
    """A number of continuous derivatives that `forms` are seen to have, poles apart: 0 if they are
    continuous, -1 if they may jump. One derivative more exists almost everywhere.

    A pole of a derivative counts too: sqrt(x^2) hides a kink in one, and 0^x a jump.
    """
    orders: dict[int, float] = {}
    kinked: dict[int, _Kinked] = {}

    def as_kinked(form: Form, other: _Kinked | None = None) -> _Kinked | None:
        last = max(form)
        if (found := kinked.get(last, other)) is None:
            return None
        line = difference({found.argument: ONE}, scaled(found.threshold, UNIT))
        rest = {index: c for index, c in form.items() if index != last or last not in kinked}
        if rest and ((last in kinked and found.factors > 1) or ratio(rest, line) is None):
            return None
        return found if last in kinked else found._replace(factors=1)

    roots = [index for form in forms for index in form]
    for index in graph.cone(roots):
        node = graph.nodes[index]
        orders[index] = min((orders[each] for each in graph.operands[index]), default=INFINITY)
        if isinstance(node, Relu):
            kinked[index] = _Kinked(node.argument, node.threshold, 1)
            orders[index] = min(orders[index], 0)
        elif may_jump(node):
            orders[index] = -1
        elif isinstance(node, Product):
            right = as_kinked(node.right, as_kinked(node.left))
            left = as_kinked(node.left, right)
            if left and right and left[:2] == right[:2]:
                kinked[index] = left._replace(factors=left.factors + right.factors)
                orders[index] = min(orders[left.argument], kinked[index].factors - 1)
    return min((orders[index] for index in roots if index != CONSTANT), default=INFINITY)
