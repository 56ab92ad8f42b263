"""The rule `gates`: for a bit b and 0 <= y <= c, the unit relu(y + c (b - 1)) is the product b y.

Products that share their y are gathered, so that a number in binary becomes one factor.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import BALLS, precision
from verify.kernel.cutting.split import require_defined, trusts_of
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.intervals import hull
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Form,
    Linear,
    Relu,
    Step,
    combined,
    difference,
    forms_of,
    scaled,
)
from verify.kernel.problem import Problem, about
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.prepared import outer_box
from verify.kernel.smooth.ranges import Ranges

_BITS = 256


class Gate(NamedTuple):
    """The bit is the node `step` if `size` is positive, and else 1 less that node. c is |size|."""

    step: int
    size: mpq


class Multiplied(NamedTuple):
    problem: Problem
    gates: int  # those whose y intervals show to lie in [0, c]; the others stay ReLUs


def multiplied(ledger: Ledger, gates: Mapping[int, Gate]) -> Multiplied:
    problem, (source, roots) = ledger.problem, ledger.shared(residuals_of)
    if not problem.is_extremum:
        raise Inapplicable(f"the rule gates does not bound the norm {problem.norm}")
    require_defined(ledger)
    graph = Graph(len(source.inputs), ledger.tick)
    box = map(hull, zip(*(outer_box(part, _BITS) for part in problem.region.parts)))
    limits = {node: Limit.closed(*side) for node, side in enumerate(box, 1)}
    ranges = Ranges(GraphCache(graph, ledger.tick), limits)
    values = {CONSTANT: UNIT} | dict(enumerate(graph.inputs, 1))
    products: dict[int, tuple[Form, Form]] = {}

    def value(form: Form) -> Form:
        terms, bits = [], dict[frozenset[tuple[int, mpq]], list[tuple[mpq, Form]]]()
        for index, c in source.opened(form).items():
            if index in products:
                bit, y = products[index]
                bits.setdefault(frozenset(y.items()), []).append((c, bit))
            else:
                terms.append((c, values[index]))
        for key, factor in bits.items():
            terms.append((ONE, graph.product(combined(factor), dict(sorted(key)))))
        return combined(terms)

    for index in source.cone(node for root in roots for node in root):
        if index in values or type(node := source.nodes[index]) is Linear:
            continue
        args = list(map(value, forms_of(node)))
        if (gate := gates.get(index)) is not None:
            if not (gate.step in values and type(source.nodes[gate.step]) is Step):
                raise Rejected(f"node {gate.step} is no step before its gate")
            bit, c = values[gate.step], abs(gate.size)
            bit = bit if gate.size > 0 else difference(UNIT, bit)
            y = combined([(ONE, args[0]), (-c, bit), (c, UNIT)])
            with suppress(Unbounded), precision(_BITS):
                low, high = ranges.of(y)
                if y and low >= 0 and high <= c:
                    products[index] = scaled(y[max(y)], bit), scaled(1 / y[max(y)], y)
                    continue
        values[index] = graph.of_node(node, args)
    network = graph.subgraph(list(map(value, roots)), defined=True)
    return Multiplied(about(network, problem.region, problem.norm), len(products))


def check_gates(ledger: Ledger, step: Json) -> Finding:
    fields(step, "gates", "rule gates lemma")
    nodes, gates = ledger.shared(residuals_of).graph.nodes, {}
    for entry in items(step["gates"], "gates"):
        *numbers, size = items(entry, "gates", 3)
        unit, bit = (integer(number, "gates", 1, len(nodes) - 1) for number in numbers)
        if type(nodes[unit]) is not Relu:
            raise Rejected(f"node {unit} is no ReLU")
        gates[unit] = Gate(bit, rational(size, "gates"))
    problem, count = multiplied(ledger, gates)
    lemma = ledger.lemma(problem, step["lemma"])
    return Finding(
        method=methods_of("gates as products", [lemma]),
        uppers=lemma.uppers,
        trusts=(*trusts_of(ledger, [lemma]), BALLS),
        outline=(f"{count} ReLU(s) multiply a value by a bit",),
    )
