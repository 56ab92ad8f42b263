"""What all cells of one problem share: its graph, with the numbers in it as balls."""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import cast

from flint import arb, ctx

from verify.kernel.balls import ball, enclose_constant
from verify.kernel.derivatives import Derivatives
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE
from verify.kernel.frozen import frozen
from verify.kernel.graph import Graph
from verify.kernel.intervals import Interval
from verify.kernel.nodes import CONSTANT, Constant, Form, Product, Source
from verify.kernel.smooth.images import Unbounded, short_ends
from verify.kernel.smooth.models import NO_ERROR

Weights = tuple[arb, tuple[tuple[int, arb], ...]]  # the constant term, and the others


@dataclass(frozen=True, eq=False)
class GraphCache:
    """Balls are at the precision of the enclosing `with precision(bits)`."""

    graph: Graph
    tick: Callable[[], None]
    _weights: dict[tuple[int, int], tuple[Form, Weights]] = field(default_factory=dict)
    _constants: dict[tuple[int, int], arb] = field(default_factory=dict)
    _cones: dict[tuple[int, ...], tuple[int, ...]] = field(default_factory=dict)
    _modelled: dict[tuple[int, ...], tuple[int, ...]] = field(default_factory=dict)
    _lengths: dict[int, int] = field(default_factory=dict)
    _ends: dict[tuple[int, int], Interval] = field(default_factory=dict)
    _alone: dict[int, Form] = field(default_factory=dict)
    _affine: dict[int, bool] = field(default_factory=dict)
    _derivatives: dict[int, Derivatives] = field(default_factory=dict)

    @cached_property
    def dimension(self) -> int:
        return len(self.graph.inputs)

    def weights(self, form: Form) -> Weights:
        """With irrational constants multiplied out, so that errors cancel as the weights do.

        For a form that lasts: it is kept, so that no other takes its identity.
        """
        if (key := (id(form), ctx.prec)) not in self._weights:
            self._weights[key] = form, self._multiplied_out(form)
        return self._weights[key][1]

    def _multiplied_out(self, form: Form) -> Weights:
        total = {node: ball(c) for node, c in form.items()}
        offset, first = total.pop(CONSTANT, NO_ERROR), self.dimension + 1
        queue = [-node for node in total if node >= first and self.is_folded(node)]
        heapq.heapify(queue)
        while queue:
            self.tick()
            scale = total.pop(index := -heapq.heappop(queue))
            if (factors := self._factors(index)) is None:
                offset += scale * self.constant(index)
                continue
            scale *= self.weights(factors[0])[0]
            for node, c in factors[1].items():
                if node == CONSTANT:
                    offset += scale * ball(c)
                    continue
                if node not in total and self.is_folded(node):
                    heapq.heappush(queue, -node)
                total[node] = total.get(node, 0) + scale * ball(c)
        return offset, tuple(total.items())

    def _factors(self, index: int) -> tuple[Form, Form] | None:
        """Of a product with a constant: that, and the other."""
        nodes = self.graph.nodes
        if type(node := nodes[index]) is Product:
            for first, second in ((node.left, node.right), (node.right, node.left)):
                if all(each == CONSTANT or type(nodes[each]) is Constant for each in first):
                    return first, second
        return None

    def is_folded(self, index: int) -> bool:
        """Whether `weights` has no term for this node, a constant or a multiple by one."""
        kind = type(self.graph.nodes[index])
        return kind is Constant or (kind is Product and self._factors(index) is not None)

    def constant(self, node: int) -> arb:
        if (key := (node, ctx.prec)) not in self._constants:
            value = cast(Constant, self.graph.nodes[node]).value
            self._constants[key] = ball(enclose_constant(value))
        return self._constants[key]

    def constant_ends(self, node: int) -> Interval:
        if (key := (node, ctx.prec)) not in self._ends:
            self._ends[key] = short_ends(self.constant(node))
        return self._ends[key]

    def cone(self, *roots: int) -> tuple[int, ...]:
        """`roots` and all nodes but the constant 1 that they depend on, in evaluation order."""
        if roots not in self._cones:
            self._cones[roots] = tuple(node for node in self.graph.cone(roots) if node != CONSTANT)
        return self._cones[roots]

    def longest_product(self, index: int) -> int:
        """The most factors of any product that this product is a part of, and no more than that."""
        if index not in self._lengths:
            self._lengths.update(self._product_lengths())
        return self._lengths[index]

    def _product_lengths(self) -> dict[int, int]:
        parts, lengths = dict[int, list[int]](), dict[int, int]()
        readers = Counter(chain.from_iterable(map(set, self.graph.operands)))
        for index, node in enumerate(self.graph.nodes):
            if type(node) is Product:
                sides = (node.left, node.right)
                parts[index] = [
                    max(f) if len(f) == readers[max(f)] == 1 else CONSTANT for f in sides
                ]
                lengths[index] = min(sum(lengths.get(part, 1) for part in parts[index]), 2**64)
        for index in reversed(parts):
            for part in lengths.keys() & parts[index]:
                lengths[part] = max(lengths[part], lengths[index])
        return lengths

    def alone(self, node: int) -> Form:
        """A lasting form whose value is the node's."""
        return self._alone.setdefault(node, frozen({node: ONE}))

    def modelled(self, *roots: int) -> tuple[int, ...]:
        """The nodes of the cone that are not folded."""
        if roots not in self._modelled:
            self._modelled[roots] = tuple(n for n in self.cone(*roots) if not self.is_folded(n))
        return self._modelled[roots]

    def is_affine(self, node: int) -> bool:
        """Whether it is a rational combination of the inputs and of constants."""
        if node not in self._affine:
            nodes, terms = self.graph.nodes, self.graph.opened({node: ONE})
            self._affine[node] = all(type(nodes[term]) in (Source, Constant) for term in terms)
        return self._affine[node]

    def is_plane(self, node: int) -> bool:
        """Whether the points at which it has any one value are sure to be a hyperplane."""
        terms = self.graph.opened({node: ONE})
        return self.is_affine(node) and any(1 <= term <= self.dimension for term in terms)

    def derivative(self, form: Form, node: int) -> Form:
        """Along the input `node`, away from kinks and jumps. It may raise `Unbounded`."""
        if node not in self._derivatives:
            self._derivatives[node] = Derivatives(self.graph, node - 1)
        try:
            return dict(self._derivatives[node].of(form))
        except InputError:  # as of 0^z, whose derivative would have log(0)
            raise Unbounded(node) from None
