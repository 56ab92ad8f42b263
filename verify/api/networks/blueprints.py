"""From what the builder remembers to the wiring that a composed proof follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verify.api.networks.builder import Expression
from verify.api.networks.nodes import Application, Input, Node, Port, Subtotal, Unit
from verify.kernel.compose.wiring import Affine, Wiring
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.network import Activation, Layer, Net
from verify.kernel.summaries.blocks import Block
from verify.search.composition import Assembled, Blueprint

_CONSTANT = -1
_Value = dict[int, Real]  # the weights of wires


@dataclass(frozen=True, eq=False)
class Declared:
    """The `origin` of a block: what each of its outputs approximates."""

    outputs: tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class Built(Assembled):
    """The `origin` of a network that the builder made with the help of blocks."""

    inputs: Sequence[Input]
    outputs: Sequence[Expression]

    def __reduce__(self) -> tuple[object, ...]:
        """With the nodes first, each after those that it reads, so that pickle need not recurse."""
        nodes = sorted(_nodes(self.outputs, inside=True), key=lambda node: node.serial)
        return _rebuilt, (nodes, self.inputs, self.outputs)

    def blueprint(self) -> Blueprint:
        drawing = _Drawing(len(self.inputs))
        outputs = drawing.inline(self, [{wire: ONE} for wire in range(drawing.wires)])
        wiring = Wiring(tuple(drawing.parts), tuple(drawing.uses), tuple(map(_affine, outputs)))
        return Blueprint(wiring, drawing.blocks)


def _rebuilt(_: Sequence[Node], inputs: Sequence[Input], outputs: Sequence[Expression]) -> Built:
    return Built(inputs, outputs)


def _read_by(node: Node, *, inside: bool) -> Sequence[Expression]:
    if isinstance(node, Port):
        return [*node.application.arguments, *(node.application.values if inside else ())]
    if isinstance(node, Subtotal):
        return [node.value, *([node.portless] if inside and node.portless is not None else [])]
    return node.arguments if isinstance(node, Unit) else []


def _nodes(outputs: Sequence[Expression], *, inside: bool = False) -> Iterator[Node]:
    """Each once; with `inside`, also the units of the networks that are applied."""
    seen: set[Node] = set()
    stack = list(outputs)
    while stack:
        for node in stack.pop().terms.keys() - seen:
            seen.add(node)
            stack += _read_by(node, inside=inside)
            yield node


def applied_networks(outputs: Sequence[Expression]) -> list[Net]:
    return [node.application.net for node in _nodes(outputs) if isinstance(node, Port)]


def origin_of(
    inputs: Sequence[Input], outputs: Sequence[Expression], applied: Sequence[Net]
) -> Built | None:
    origins = (net.origin for net in applied)
    return Built(inputs, outputs) if any(isinstance(o, Declared | Built) for o in origins) else None


def _affine(value: _Value) -> Affine:
    row = tuple((wire, value[wire]) for wire in sorted(value) if wire != _CONSTANT)
    return row, value.get(_CONSTANT, ZERO)


def _as_network(activation: Activation, arguments: int) -> Net:
    others = tuple((((column, ONE),), ZERO) for column in range(1, arguments))
    return Net(arguments, (Layer((((0, ONE),),), (ZERO,), (activation._replace(others=others),)),))


class _Drawing:
    def __init__(self, inputs: int) -> None:
        self.wires = inputs
        self.parts: list[Net] = []
        self.blocks: dict[int, tuple[Block, ...]] = {}
        self.uses: list[tuple[int, tuple[Affine, ...]]] = []
        self._numbers: dict[object, int] = {}
        self._seen: dict[int, tuple[int, Net]] = {}  # by id, as a network's hash reads all of it

    def _number(self, net: Net) -> int:
        if id(net) not in self._seen:
            blocks = net.origin.outputs if isinstance(net.origin, Declared) else ()
            if (number := self._numbers.setdefault(blocks or net, len(self.parts))) == len(
                self.parts
            ):
                self.parts.append(net)
                self.blocks.update({number: blocks} if blocks else {})
            self._seen[id(net)] = number, net
        return self._seen[id(net)][0]

    def _applied(self, net: Net, values: list[_Value]) -> list[_Value]:
        if isinstance(net.origin, Built):
            return self.inline(net.origin, values)
        self.uses.append((self._number(net), tuple(map(_affine, values))))
        self.wires += net.outputs
        return [{wire: ONE} for wire in range(self.wires - net.outputs, self.wires)]

    def inline(self, built: Built, arguments: Sequence[_Value]) -> list[_Value]:
        values: dict[Node, _Value] = dict(zip(built.inputs, arguments))
        applied: dict[Application, list[_Value]] = {}

        def value(expression: Expression) -> _Value:
            total = {_CONSTANT: expression.offset}
            for node, scale in expression.terms.items():
                for wire, weight in values[node].items():
                    total[wire] = total.get(wire, ZERO) + scale * weight
            return {wire: weight for wire, weight in total.items() if weight != 0}

        for node in sorted(_nodes(built.outputs), key=lambda node: node.serial):
            if isinstance(node, Unit):
                unit = _as_network(node.activation, len(node.arguments))
                (values[node],) = self._applied(unit, list(map(value, node.arguments)))
            elif isinstance(node, Port):
                if (use := node.application) not in applied:
                    applied[use] = self._applied(use.net, list(map(value, use.arguments)))
                values[node] = applied[use][node.index]
            elif isinstance(node, Subtotal):
                values[node] = value(node.value)
            else:
                values.setdefault(node, {})  # an input that a block was given but never reads
        return list(map(value, built.outputs))
