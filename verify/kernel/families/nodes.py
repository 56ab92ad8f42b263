"""Which layer a unit lies in, for all the members of a family at once.

A value is a linear form in nodes, which are inputs and units. A unit lies one layer past the last
node that it reads. The builder makes one unit of equal ones, unless different loops made them, so
terms can cancel: a level is `exact` only if some last term is shown to survive.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from verify.kernel.errors import Rejected
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Symbol


@dataclass(frozen=True)
class Node:
    """`copies` units of a member, in the layers from `first` to `last`."""

    first: Sum
    last: Sum
    exact: bool = True
    maker: object = None  # the loop or applied network that made it
    kind: object = None  # units of one maker and kind are equal only if their arguments are
    arguments: Sequence[Sum] = ()
    copies: Sum = UNITY
    opaque: bool = False  # it stands for any form, whose last layer is `last`
    output: int = 0  # which one it is of an applied network


class Nodes:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.nodes: dict[str, Node] = {}
        self._distinct: set[object] = set()  # makers none of whose units are equal
        self.limits: dict[str, str] = {}  # the sizes that cannot be told, each with the reason

    def node(self, node: Node) -> Sum:
        value = self.space.declare(Symbol())
        self.nodes.update(dict.fromkeys(value.names, node))
        return value

    def terms(self, form: Sum) -> dict[str, Sum]:
        """By node, and the constant by the empty name."""
        groups = form.grouped(self.space.varies)
        if any(
            len(key) > 1 or (key and (key[0][1] != 1 or key[0][0] not in self.nodes))
            for key in groups
        ):
            raise Rejected("a unit reads what is not an affine form")
        return {key[0][0] if key else "": c for key, c in groups.items()}

    def read(self, form: Sum) -> dict[str, Node]:
        return {name: self.nodes[name] for name in self.terms(form) if name}

    def highest(self, levels: Sequence[Sum]) -> Sum:
        top = NOTHING
        for level in levels:
            if not self.space.holds(top - level):
                self.space.require(level - top, "it is not known which part is the deepest")
                top = level
        return top

    def _differ(self, a: Node, b: Node) -> bool:
        if a.exact and self.space.holds(a.last - b.last, strict=True):
            return True
        if a.opaque or b.opaque:
            return False
        if a.maker is not b.maker:
            return True
        is_alike = a.kind == b.kind and a.copies == b.copies == UNITY
        pairs = zip(a.arguments, b.arguments) if is_alike else ()
        return any(self._is_never_zero(x - y) for x, y in pairs)

    def may_be_equal(self, a: Node, b: Node) -> bool:
        """Where the levels are exact. Only nodes of one layer, or of one span, are compared."""
        if a.maker is not b.maker or a.maker in self._distinct:
            return False
        if any(self.space.holds(x.first - y.last - 1) for x, y in ((a, b), (b, a))):
            return False
        pairs = zip(a.arguments, b.arguments) if a.copies == b.copies and a.last == b.last else ()
        return not any(self._is_never_zero(x - y) for x, y in pairs)

    def _is_never_zero(self, form: Sum) -> bool:
        """A unit that is not exact may read nothing, and is then a number like the constant."""
        nodes, constant = self.read(form), self.terms(form).get("", NOTHING)
        are_units = all(node.exact and not node.opaque for node in nodes.values())
        if are_units and self.space.sign(constant, strict=True):
            return True
        return any(self.survives(form, name) for name in nodes)

    @staticmethod
    def _may_oppose(a: Node, b: Node) -> bool:
        """Forms may read one unit with opposite signs, as two outputs of one network may."""
        return a.opaque or b.opaque or (a.kind == b.kind and a.output != b.output)

    def survives(self, form: Sum, name: str) -> bool:
        """A unit that may be the same one cannot cancel it, if their weights have one sign."""
        nodes, weights = self.read(form), self.terms(form)
        sign = self.space.sign(weights[name], strict=True) if nodes[name].exact else None
        return sign is not None and all(
            other == name
            or self._differ(nodes[name], node)
            or (not self._may_oppose(nodes[name], node) and self.space.holds(weights[other] * sign))
            for other, node in nodes.items()
        )

    def level(self, forms: Sequence[Sum]) -> tuple[Sum, bool]:
        """The last layer that the forms can read, and whether they do in every member."""
        nodes = [(form, name, node) for form in forms for name, node in self.read(form).items()]
        top = self.highest([node.last for _, _, node in nodes])
        return top, any(
            self.space.vanishes(n.last - top) and self.survives(f, name) for f, name, n in nodes
        )

    def limit(
        self, reason: str, kinds: str = "width units nonzero_parameters largest_parameter"
    ) -> None:
        self.limits = dict.fromkeys(kinds.split(), reason) | self.limits

    def inputs(self, count: int, level: Sum = NOTHING) -> list[Sum]:
        return [self.node(Node(level, level, maker=object())) for _ in range(count)]
