"""A piece of a graph as a network, so that a lemma about it is a problem like any other."""

from collections.abc import Sequence
from functools import cached_property

from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO, Call, Formula, Real, Variable
from verify.kernel.network import IDENTITY, RELU, Activation, Layer, Net, Row, argument_names
from verify.kernel.nodes import (
    CONSTANT,
    Apply,
    Constant,
    Form,
    Node,
    Product,
    Relu,
    Step,
    forms_of,
    is_partial,
)


class Subgraph(Net):
    """Made by `Graph.subgraph`. Algebras walk its nodes; its layers are only a view of them.

    Two are equal if their nodes and roots are, whatever the stages.
    """

    nodes: tuple[Node, ...]
    roots: tuple[Form, ...]

    def __init__(self, inputs: int, nodes: Sequence[Node], roots: Sequence[Form]) -> None:
        vars(self).update(inputs=inputs, nodes=tuple(nodes), roots=tuple(roots))

    @cached_property
    def _key(self) -> tuple[object, ...]:
        kinds = tuple(_activation(node) for node in self.nodes)
        forms = (*(form for node in self.nodes for form in forms_of(node)), *self.roots)
        return self.inputs, kinds, tuple(frozenset(form.items()) for form in forms)

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subgraph) and self._key == other._key

    def __repr__(self) -> str:
        return f"<Subgraph of {len(self.nodes)} nodes>"

    @property
    def outputs(self) -> int:
        return len(self.roots)

    @property
    def depth(self) -> int:
        return max(node.stage for node in self.nodes)

    @cached_property
    def activations(self) -> frozenset[Activation]:
        return frozenset(map(_activation, self.nodes))

    @cached_property
    def is_rational(self) -> bool:
        return not any(isinstance(node, Constant) for node in self.nodes)

    @cached_property
    def may_be_undefined(self) -> bool:
        return any(map(is_partial, self.nodes))

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """A unit for each node, and an identity unit in each layer that its value has to pass."""
        levels, needed_until = [0] * (self.inputs + 1), dict[int, int]()
        for node in self.nodes[len(levels) :]:
            operands = [index for form in forms_of(node) for index in form]
            levels.append(1 + max((levels[index] for index in operands), default=0))
            for index in operands:
                needed_until[index] = max(needed_until.get(index, 0), levels[-1])
        last = max(levels) + 1
        needed_until.update({index: last for root in self.roots for index in root})
        made: list[list[int]] = [[] for _ in range(last)]
        for index, level in enumerate(levels[1:], 1):
            made[level].append(index)
        present, layers = made[0], []
        for level in range(1, last):
            carried = [index for index in present if needed_until.get(index, 0) > level]
            units = [(_activation(self.nodes[i]), forms_of(self.nodes[i])) for i in made[level]]
            layers.append(_layer([*units, *((IDENTITY, ({i: ONE},)) for i in carried)], present))
            present = made[level] + carried
        return (*layers, _layer([(IDENTITY, (root,)) for root in self.roots], present))


_STEP = Activation("heaviside")
_GATE = Activation.of(Call("*", (Variable("z"), Variable("z2"))))


def _activation(node: Node) -> Activation:
    """Without its further rows."""
    match node:
        case Relu():
            return RELU
        case Step():
            return _STEP
        case Product():
            return _GATE
        case Constant():
            return Activation.of(node.value)
        case Apply():
            args: tuple[Formula, ...] = tuple(map(Variable, argument_names(len(node.args))))
            return Activation.of(Call(node.function, args))
    return IDENTITY


def _layer(units: Sequence[tuple[Activation, Sequence[Form]]], present: Sequence[int]) -> Layer:
    columns = {index: column for column, index in enumerate(present)}

    def affine(form: Form) -> tuple[Row, Real]:
        row: list[tuple[int, mpq]] = [(columns[i], c) for i, c in form.items() if i != CONSTANT]
        return tuple(sorted(row)), form.get(CONSTANT, ZERO)

    rows, biases = zip(*(affine(forms[0] if forms else {}) for _, forms in units))
    activations = (kind._replace(others=tuple(map(affine, forms[1:]))) for kind, forms in units)
    return Layer(rows, biases, tuple(activations))
