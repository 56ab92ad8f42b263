"""Which values of a graph are piecewise-linear functions of one earlier value."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import CONSTANT, Form, Linear, Relu, ratio

_LONG = 3  # levels of a chain, or kinks of one value past that many squared
_TEETH = 10


class Link(NamedTuple):
    """A value as slope * parent + weighted ReLUs of the parent + any constant."""

    parent: int
    slope: mpq
    units: Form


class Forest:
    """A value is a node that some ReLU reads."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._links: dict[int, Link | None] = {}

    def form(self, value: int) -> Form:
        node = self._graph.nodes[value]
        return node.form if type(node) is Linear else {value: ONE}

    def argument(self, index: int) -> int | None:
        return node.argument if type(node := self._graph.nodes[index]) is Relu else None

    def link_of(self, form: Form) -> Link | None:
        if (parent := self.argument(max(form, default=CONSTANT))) is None:
            return None
        units = {index: c for index, c in form.items() if self.argument(index) == parent}
        rest = {n: c for n, c in form.items() if n not in units and n != CONSTANT}
        if rest.keys() == {parent}:
            return Link(parent, rest[parent], units)
        slope = ratio(rest, self.form(parent)) if rest else ZERO
        return None if slope is None else Link(parent, slope, units)

    def link(self, value: int) -> Link | None:
        if value not in self._links:
            self._links[value] = self.link_of(self.form(value))
        return self._links[value]

    def path(self, value: int) -> list[int]:
        """From its first ancestor down to `value`."""
        values = [value]
        while (link := self.link(values[-1])) is not None:
            values.append(link.parent)
        return values[::-1]


class Survey(Forest):
    """The chains that `roots` depend on."""

    def __init__(self, graph: Graph, roots: Iterable[Form]) -> None:
        super().__init__(graph)
        self._cone = graph.cone(index for root in roots for index in root)
        self.kinks = Counter(value for n in self._cone if (value := self.argument(n)) is not None)
        self.continued = Counter(link.parent for value in self.kinks if (link := self.link(value)))

    @property
    def has_many_teeth(self) -> bool:
        """Whether some value is folded again and again, into too many pieces for boxes."""
        ends = (value for value in self.kinks if not self.continued[value])
        return any(sum(self.kinks[v] > 1 for v in self.path(end)) > _TEETH for end in ends)

    @cached_property
    def long_chains(self) -> tuple[int, int]:
        """How many there are, and the most that feed each other in a row."""
        lengths: dict[int, int] = {}
        rows: dict[int, int] = {}
        count = 0
        for index in self._cone:
            rows[index] = max(map(rows.__getitem__, self._graph.operands[index]), default=0)
            if index in self.kinks:
                link = self.link(index)
                before = lengths[link.parent] if link else 0
                lengths[index] = before + max(1, self.kinks[index] // _LONG)
                is_long = before < _LONG <= lengths[index]
                count, rows[index] = count + is_long, rows[index] + is_long
        return count, max(rows.values(), default=0)
