"""A view of a piecewise-linear graph: numbered variables, in layers of float matrices.

Variable 0 is the constant 1 and the inputs follow; together they are layer 0. Every later variable
has an argument z, linear in the values of earlier layers, and the value h = relu(z) or h = z.
Each cut of the region is such a variable, and the last layer holds the residuals.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.kernel.dense.boxes import enclose_part
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE
from verify.kernel.frozen import locked
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import CONSTANT, Form, Linear, Relu, scaled
from verify.kernel.problem import Problem

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

MOST_LAYERS = 128
MOST_ENTRIES = 2**24  # of all the matrices together
_LONGEST_VALUE = 8  # a longer one gets a node, so that linear layers are not multiplied out


def _argument(graph: Graph, index: int) -> Form:
    node = graph.nodes[index]
    if isinstance(node, Linear):
        return node.form
    if not isinstance(node, Relu):
        raise Inapplicable("branch and bound needs a continuous piecewise-linear problem")
    inner = graph.nodes[node.argument]
    form = inner.form if isinstance(inner, Linear) else {node.argument: ONE}
    form = {**form, CONSTANT: -node.threshold} if node.threshold else form
    return form if node.sign > 0 else scaled(-1, form)


class Block(NamedTuple):
    """The weights from layer `source`, one row per unit, each within one rounding of the truth."""

    source: int
    weights: Floats
    magnitudes: Floats


class Matrices:
    def __init__(self, problem: Problem, tick: Callable[[], None]) -> None:
        self.inputs = problem.network.inputs
        self.boxes = [enclose_part(part) for part in problem.region.parts]
        graph = Graph(self.inputs, tick, longest=_LONGEST_VALUE)
        residuals = problem.residuals(graph, graph.inputs)
        graph.require_polynomial(residuals)

        arguments: dict[int, Form] = {}
        needed: set[int] = set().union(*residuals)
        for node in range(len(graph.nodes) - 1, self.inputs, -1):
            if node in needed:
                arguments[node] = _argument(graph, node)
                needed.update(arguments[node])
        cuts = dict.fromkeys(cut for part in problem.region.parts for cut in part.cuts)
        cut_nodes = {cut: node for node, cut in enumerate(cuts, len(graph.nodes))}
        for cut, node in cut_nodes.items():
            arguments[node] = {i: c for i, c in enumerate(cut) if c}

        depth = dict.fromkeys(range(self.inputs + 1), 0)
        for node in sorted(arguments):
            depth[node] = 1 + max(map(depth.__getitem__, arguments[node]), default=0)
        if max(depth.values()) > MOST_LAYERS:
            raise Inapplicable(f"branch and bound takes at most {MOST_LAYERS} layers")
        order = sorted(depth, key=depth.__getitem__)
        number = {node: variable for variable, node in enumerate(order)}
        forms = [*(arguments.get(node, {}) for node in order), *residuals]
        relus = {node for node, kind in enumerate(graph.nodes) if isinstance(kind, Relu)}
        sizes = [0, *np.bincount(list(depth.values())).tolist(), len(residuals)]

        self.size = len(order)  # residual k is variable size + k
        self.arguments = [{number[node]: c for node, c in form.items()} for form in forms]
        self.is_relu = np.array([node in relus for node in order])
        self.cuts = [[number[cut_nodes[cut]] for cut in p.cuts] for p in problem.region.parts]
        self.layers = [slice(start, stop) for start, stop in pairwise(accumulate(sizes))]
        self.entries = 0
        self.blocks = [self._blocks(layer) for layer in self.layers]

    def _blocks(self, layer: slice) -> list[Block]:
        forms, starts = self.arguments[layer], [each.start for each in self.layers]
        rows = np.repeat(np.arange(len(forms)), list(map(len, forms)))
        columns = np.array([variable for form in forms for variable in form], np.intp)
        try:
            values = np.array([float(c) for form in forms for c in form.values()])
        except OverflowError:
            raise Inapplicable("a weight is past the range of floats") from None
        blocks = []
        for source in sorted({bisect_right(starts, column) - 1 for column in set().union(*forms)}):
            start, stop = starts[source : source + 2]
            self.entries += len(forms) * (stop - start)
            if self.entries > MOST_ENTRIES:
                raise Inapplicable(f"branch and bound takes at most {MOST_ENTRIES} weights")
            weights = np.zeros((len(forms), stop - start))
            inside = (start <= columns) & (columns < stop)
            weights[rows[inside], columns[inside] - start] = values[inside]
            blocks.append(Block(source, weights, np.abs(weights)))
        return blocks


def matrices_of(ledger: Ledger) -> Matrices:
    """Use as `ledger.shared(matrices_of)`."""
    return locked(Matrices(ledger.problem, ledger.tick))
