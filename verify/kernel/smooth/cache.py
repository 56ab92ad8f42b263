"""What all cells of one problem share: its graph, with the numbers in it as balls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from flint import arb, ctx

from verify.kernel.balls import ball, enclose_constant
from verify.kernel.derivatives import Derivatives
from verify.kernel.formula import ONE, ZERO
from verify.kernel.frozen import frozen
from verify.kernel.graph import Graph
from verify.kernel.nodes import CONSTANT, Constant, Form, Source

Weights = tuple[arb, tuple[tuple[int, arb], ...]]  # the constant term, and the others


@dataclass(frozen=True, eq=False)
class GraphCache:
    """Balls are at the precision of the enclosing `with precision(bits)`."""

    graph: Graph
    tick: Callable[[], None]
    _weights: dict[tuple[int, int], tuple[Form, Weights]] = field(default_factory=dict)
    _constants: dict[tuple[int, int], arb] = field(default_factory=dict)
    _cones: dict[tuple[int, ...], tuple[int, ...]] = field(default_factory=dict)
    _alone: dict[int, Form] = field(default_factory=dict)
    _affine: dict[int, bool] = field(default_factory=dict)
    _derivatives: dict[int, Derivatives] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return len(self.graph.inputs)

    def weights(self, form: Form) -> Weights:
        """For a form that lasts: it is kept, so that no other takes its identity."""
        if (key := (id(form), ctx.prec)) not in self._weights:
            terms = tuple((node, ball(c)) for node, c in form.items() if node != CONSTANT)
            self._weights[key] = form, (ball(form.get(CONSTANT, ZERO)), terms)
        return self._weights[key][1]

    def constant(self, node: int) -> arb:
        if (key := (node, ctx.prec)) not in self._constants:
            value = cast(Constant, self.graph.nodes[node]).value
            self._constants[key] = ball(enclose_constant(value))
        return self._constants[key]

    def cone(self, *roots: int) -> tuple[int, ...]:
        """`roots` and all nodes but the constant 1 that they depend on, in evaluation order."""
        if roots not in self._cones:
            self._cones[roots] = tuple(node for node in self.graph.cone(roots) if node != CONSTANT)
        return self._cones[roots]

    def alone(self, node: int) -> Form:
        """A lasting form whose value is the node's."""
        return self._alone.setdefault(node, frozen({node: ONE}))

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
        """Along the input `node`, away from kinks and jumps."""
        if node not in self._derivatives:
            self._derivatives[node] = Derivatives(self.graph, node - 1)
        return dict(self._derivatives[node].of(form))
