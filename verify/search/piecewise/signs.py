"""Guesses, from samples, which units never switch. The kernel's guards check each guess."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import Form, Linear, Product, Relu, Step
from verify.kernel.piecewise.steps import MOST_APART
from verify.kernel.region import Region
from verify.search.sampling import scattered

_FEW, _MANY = 3, 48
_APART_AT_ONCE = 4  # each takes a fold


class Signs(NamedTuple):
    """Whether each assumed unit is active, and the units that need more than a guard to show it."""

    assumed: dict[int, bool]
    apart: frozenset[int] = frozenset()

    def fields(self) -> Json:
        lists = {
            "active": [unit for unit, active in self.assumed.items() if active],
            "inactive": [unit for unit, active in self.assumed.items() if not active],
            "apart": list(self.apart),
        }
        return {name: sorted(units) for name, units in lists.items() if units}

    def without(self, units: Collection[int]) -> "Signs":
        assumed = {unit: active for unit, active in self.assumed.items() if unit not in units}
        return Signs(assumed, self.apart.difference(units))

    def repaired(self, failed: frozenset[int]) -> "Signs":
        """A guard can fail for being coarse, so a few units get a second chance, apart."""
        room = min(_APART_AT_ONCE, MOST_APART - len(self.apart))
        if len(failed) <= room and failed.isdisjoint(self.apart):
            return Signs(self.assumed, self.apart | failed)
        return self.without(failed)


def form_value(form: Form, values: Sequence[mpq]) -> mpq:
    total = ZERO
    for node, c in form.items():
        total += c * values[node]
    return total


def node_values(graph: Graph, point: Sequence[mpq]) -> list[mpq]:
    values = [ONE, *point]
    for node in graph.nodes[len(values) :]:
        if type(node) is Linear:
            values.append(form_value(node.form, values))
        elif type(node) is Product:
            values.append(form_value(node.left, values) * form_value(node.right, values))
        elif type(node) is Relu or type(node) is Step:
            _, argument, threshold, sign = node
            z = values[argument] - threshold if sign > 0 else threshold - values[argument]
            values.append((z if z > 0 else ZERO) if type(node) is Relu else mpq(z >= 0))
        else:
            values.append(ZERO)  # a smooth unit that has cancelled out
    return values


class Samples:
    """The graph's values at a growing list of generic points."""

    def __init__(self, graph: Graph, region: Region) -> None:
        self._graph, self._points = graph, scattered(region)
        self._values: list[list[mpq]] = []

    def first(self, count: int = _FEW) -> list[list[mpq]]:
        more = islice(self._points, max(0, count - len(self._values)))
        self._values += [node_values(self._graph, point) for point in more]
        return self._values[:count]

    def guess(self, *, bold: bool, without: Collection[int] = ()) -> Signs:
        """Units that kept one sign, and whether it was positive.

        A wrong guess costs a whole run, and one about a unit that feeds a switching unit seldom
        gains anything. So only a `bold` guess, from more samples, makes those. Units in
        `without` are treated as absent.
        """
        nodes, samples = self._graph.nodes, self.first(_MANY if bold else _FEW)
        units = {i: node for i, node in enumerate(nodes) if type(node) is Relu and i not in without}
        readers = Counter(unit.argument for unit in units.values())
        guesses = {}
        for index, unit in units.items():
            active = {values[index] > 0 for values in samples}
            if len(active) == 1 and (bold or readers[unit.argument] == 1):
                guesses[index] = active.pop()
        feeding = set() if bold else set(self._graph.cone(units.keys() - guesses.keys()))
        return Signs(guesses).without(feeding)
