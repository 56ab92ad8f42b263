"""The rule `names`: inner values become inputs of a lemma on the outer part, each over its range.

With e = a - b small, max(a, a') - max(b, b') becomes max(b + e, b' + e') - max(b, b'), however deep
the networks for a and a' are.
"""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.cutting.split import require_defined, trusts_of
from verify.kernel.cutting.sums import group_of, group_on, read_terms
from verify.kernel.cutting.tiles import as_grid
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items
from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import CONSTANT, UNIT, Form, combined, forms_of
from verify.kernel.problem import Problem, Side
from verify.kernel.region import Part, Region, Span


class Name(NamedTuple):
    """Wherever a sum has the term `node`, a multiple of `form` is taken out to cancel it."""

    node: int
    form: Form


def _span(highest: Ledger, lowest: Ledger) -> Span:
    return Span(*(end if isinstance(end, mpq) else None for end in (-lowest.upper, highest.upper)))


def outer_problem(
    ledger: Ledger, output: int, names: Sequence[Name], extrema: Sequence[Sequence[Ledger]]
) -> Problem:
    """`extrema` has the lemmas for each name's maximum and minimum."""
    problem, (source, roots) = ledger.problem, ledger.shared(residuals_of)
    count = len(source.inputs)
    graph = Graph(count + len(names), ledger.tick)

    def reduced(form: Form) -> tuple[Form, Form]:
        """The part in the lemma's new inputs, and the rest in nodes of the source."""
        named, rest = {}, source.opened(form)
        for index, name in enumerate(names, count + 1):
            if name.node in rest:
                named[index] = rest[name.node] / name.form[name.node]
                rest = combined([(ONE, rest), (-named[index], name.form)])
        return named, rest

    root, arguments = reduced(roots[output]), dict[int, list[tuple[Form, Form]]]()
    pending = list(root[1])
    while pending:
        ledger.tick()
        if (index := pending.pop()) > count and index not in arguments:
            arguments[index] = list(map(reduced, forms_of(source.nodes[index])))
            pending += (each for _, rest in arguments[index] for each in rest)
    values = {CONSTANT: UNIT} | dict(enumerate(graph.inputs[:count], 1))

    def value(named: Form, rest: Form) -> Form:
        return combined([(ONE, named), *((c, values[index]) for index, c in rest.items())])

    reads = {index: [j for _, rest in args for j in rest] for index, args in arguments.items()}
    try:
        for index in TopologicalSorter(reads).static_order():
            if index > count:
                args = [value(*each) for each in arguments[index]]
                values[index] = graph.of_node(source.nodes[index], args)
    except CycleError:
        raise Rejected("the names define a node by itself") from None
    spans = [_span(*pair) for pair in extrema]
    grid = as_grid(problem.region)
    boxes = problem.region.parts if grid is None else [grid.hull]  # strips are filled in
    parts = tuple(Part((*box.spans, *spans)) for box in boxes)
    region = Region(tuple(f"u{k}" for k in range(len(graph.inputs))), parts)
    return group_on(graph, region, value(*root), problem.norm).problem


def check_names(ledger: Ledger, step: Json) -> Finding:
    fields(step, "names", "rule output names lemma")
    problem, graph = ledger.problem, ledger.shared(residuals_of).graph
    if not problem.is_extremum:
        raise Inapplicable(f"the rule names does not bound the norm {problem.norm}")
    require_defined(ledger)
    output, names, extrema = integer(step["output"], "output", 0, problem.outputs - 1), [], []
    for entry in items(step["names"], "names"):
        given = fields(entry, "names", "node terms max min")
        form = read_terms(graph, given["terms"])
        if (node := integer(given["node"], "node", 1, len(graph.nodes) - 1)) not in form:
            raise Rejected(f"node {node} is no term of its name")
        names.append(Name(node, form))
        ends = (group_of(ledger, form, 1), given["max"]), (group_of(ledger, form, -1), given["min"])
        extrema.append([ledger.lemma(group.problem, proof) for group, proof in ends])
    outer = ledger.lemma(outer_problem(ledger, output, names, extrema), step["lemma"])
    lemmas = [outer, *(lemma for pair in extrema for lemma in pair)]
    return Finding(
        method=methods_of("naming inner values", lemmas),
        uppers={Side(output, s.sign): top for s, top in outer.uppers.items()},
        trusts=trusts_of(ledger, lemmas),
        outline=(f"{len(names)} inner value(s) become inputs, by {len(set(lemmas)) - 1} lemma(s)",),
    )
