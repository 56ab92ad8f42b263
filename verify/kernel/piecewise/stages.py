"""Compiles an objective over a graph into one short linear program per stage.

Each ReLU unit either *switches*, or is assumed to be always active or always inactive; a guard
checks each assumption. Between stages, a vertex's row holds

    1 | the inputs | other factors of the objective's products | the objective's linear part so far
      | the live values, on which some later switching unit depends | lower bounds for the guards.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import CONSTANT, Form, Linear, Product, Relu, Step, combined
from verify.kernel.polynomial import Polynomial, times, weighted

Assumptions: TypeAlias = Mapping[int, bool]  # unit: whether it is always active or always inactive
Terms: TypeAlias = list[tuple[int, mpq]]


class Guard(NamedTuple):
    """The unit's assumption holds if sign * row[column] >= least at every vertex."""

    unit: int
    column: int
    sign: int
    least: mpq


class Stage(NamedTuple):
    """Check `guards`, split on `switches`, then rewrite each row from column `kept` on.

    A switch is (column, threshold, sign). `columns` combine the old row and the switches' outputs.
    """

    guards: list[Guard]
    switches: list[tuple[int, mpq, int]]
    kept: int
    columns: list[Terms]
    live: int


class Program(NamedTuple):
    stages: list[Stage]
    inputs: int
    first_live: int
    polynomial: Polynomial  # the objective, once every stage has run


def check_foldable(graph: Graph, cone: Sequence[int]) -> None:
    for index in cone:
        kind = type(graph.nodes[index])
        if kind is Step or (kind is Relu and graph.degree([index]) > 1):
            raise Inapplicable("a unit jumps, or switches on a curved surface")


class _Products:
    """The objective's products, as a polynomial whose variables are inputs and affine `factors`."""

    def __init__(self, graph: Graph, cone: Sequence[int]) -> None:
        self._graph = graph
        self.factors: list[Form] = []
        self._expanded: dict[int, Polynomial] = {}
        for index in cone:
            node = graph.nodes[index]
            if isinstance(node, Product):
                self._expanded[index] = times(self._factor(node.left), self._factor(node.right))
            elif isinstance(node, Linear) and graph.degree([index]) > 1:
                self._expanded[index] = self._factor(node.form)

    def split(self, form: Form) -> tuple[Polynomial, Form]:
        curved = weighted((c, self._expanded[n]) for n, c in form.items() if n in self._expanded)
        return curved, {node: c for node, c in form.items() if node not in self._expanded}

    def _factor(self, form: Form) -> Polynomial:
        curved, affine = self.split(form)
        parts: list[tuple[mpq, Polynomial]] = [
            (ONE, curved),
            (affine.pop(CONSTANT, ZERO), {(): ONE}),
        ]
        if affine:
            inputs, first = len(self._graph.inputs), min(affine)
            unit = {node: c / affine[first] for node, c in affine.items()}
            if len(unit) == 1 and first <= inputs:
                column = first
            else:
                if unit not in self.factors:
                    self.factors.append(unit)
                column = 1 + inputs + self.factors.index(unit)
            parts.append((affine[first], {(column,): ONE}))
        return weighted(parts)


def without_identities(graph: Graph, form: Form) -> Form:
    """`form` without its products, if they add up to a constant as polynomials."""
    if graph.degree(form) <= 1:
        return form
    products = [node for node in form if graph.degree([node]) > 1]
    try:
        check_foldable(graph, cone := graph.cone(products))
        curved, rest = _Products(graph, cone).split(form)
    except Inapplicable:
        return form
    if any(curved.keys() - {()}):
        return form
    return combined([(ONE, rest), (curved.get((), ZERO), {CONSTANT: ONE})])


class _Cut:
    """Hands out the columns of the rows that enter a stage: first live values, then bounds."""

    def __init__(self, first_live: int) -> None:
        self._first_live = first_live
        self.columns: dict[tuple[int, int], int] = {}  # (node, 0 if live, else the bound's sign)

    def live(self, node: int) -> int:
        return self.columns.setdefault((node, 0), self._first_live + len(self.columns))

    def bound(self, node: int, sign: int) -> tuple[int, int]:
        """(column, factor) such that factor * column <= sign * node."""
        if (node, 0) in self.columns:
            return self.columns[node, 0], sign
        return self.columns.setdefault((node, sign), self._first_live + len(self.columns)), 1


def compile_stages(
    graph: Graph,
    objective: Form,
    cone: Sequence[int],
    assumed: Assumptions,
    *,
    unguarded: Collection[int],
) -> Program:
    """`objective` is already `opened`; `cone` holds all that it depended on before.

    The caller has proved the assumptions on the `unguarded` units.
    """
    nodes, inputs = graph.nodes, len(graph.inputs)
    products = _Products(graph, cone)
    polynomial, linear = products.split(objective)
    total_column = 1 + inputs + len(products.factors)
    ready = max([nodes[n].stage for factor in products.factors for n in factor], default=0)
    units: list[list[int]] = [[] for _ in range(1 + max(nodes[n].stage for n in (0, *cone)))]
    for index in cone:
        if type(nodes[index]) is Relu:
            units[nodes[index].stage].append(index)

    stages: list[Stage] = []
    after = _Cut(total_column + 1)
    for number in range(len(units) - 1, -1, -1):
        before = _Cut(total_column + 1)
        switching = [unit for unit in units[number] if unit not in assumed]
        # The switches' outputs are appended to the row in reverse, so they have negative indices.
        at_hand = {unit: -1 - k for k, unit in enumerate(switching)}
        at_hand.update({node: node for node in range(inputs + 1 if number == 0 else 1)})

        def exactly(form: Form, at_hand: dict[int, int] = at_hand, cut: _Cut = before) -> Terms:
            return [(at_hand[n] if n in at_hand else cut.live(n), c) for n, c in form.items()]

        tests = [cast(Relu, nodes[unit]) for unit in switching]
        switches = [(before.live(test.argument), test.threshold, test.sign) for test in tests]
        total = [(at_hand[n], linear[n]) for n in at_hand if n in linear and (n or number == 0)]
        columns = [[(total_column, ONE), *total] if number else total]
        if number == ready:
            columns[:0] = [exactly(graph.opened(f, assumed, number)) for f in products.factors]
            # Until the products are complete, merged cells must agree on all of their factors.
            for node in {j for monomial in polynomial for j in monomial if j <= inputs}:
                before.live(node)
        elif number == 0:
            columns[:0] = [[] for _ in products.factors]
        wanted = [(graph.opened({n: ONE}, assumed, number), sign) for n, sign in after.columns]
        columns += [exactly(form) for form, sign in wanted if not sign]
        live = sum(not sign for _, sign in wanted)
        columns += [_bounded(form, sign, at_hand, before) for form, sign in wanted[live:]]

        guards = []
        for unit in units[number]:
            if unit in assumed and unit not in unguarded:
                test = cast(Relu, nodes[unit])
                sign = test.sign if assumed[unit] else -test.sign
                guards.append(
                    Guard(unit, *before.bound(test.argument, sign), sign * test.threshold)
                )
        kept = 1 + inputs if number in (0, ready) else total_column
        stages.append(Stage(guards, switches, kept, columns, live))
        after = before
    polynomial = {**polynomial, (total_column,): ONE}
    return Program(stages[::-1], inputs, total_column + 1, polynomial)


def _bounded(form: Form, sign: int, at_hand: dict[int, int], cut: _Cut) -> Terms:
    """Terms whose sum is at most sign * form."""
    terms = []
    for node, c in form.items():
        if node in at_hand:
            terms.append((at_hand[node], sign * c))
        else:
            column, factor = cut.bound(node, sign if c > 0 else -sign)
            terms.append((column, factor * abs(c)))
    return terms
